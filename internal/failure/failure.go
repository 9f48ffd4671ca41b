// Package failure turns errors and panics into what a user is told.
package failure

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"syscall"

	"github.com/troupe-mr/troupe/messages"
)

// Limits on the texts of a Failure, which travels in heartbeats.
const (
	maxTextBytes  = 8 << 10
	maxQuoteBytes = 200
	maxFrames     = 48
)

type detailed struct {
	error
	place, stack string
	permanent    bool
	unusable     *messages.AttemptID
	badRecord    int64
}

func (d detailed) Unwrap() error { return d.error }

func details(err error) detailed {
	d, _ := errors.AsType[detailed](err)
	d.error = err
	return d
}

// Permanent marks an error that another attempt would only repeat.
func Permanent(err error) error {
	d := details(err)
	d.permanent = true
	return d
}

// At records the input that was being worked on, unless the error already names one.
func At(place string, err error) error {
	d := details(err)
	if d.place == "" {
		d.place = place
	}
	return d
}

// Unusable marks an error in reading a producer's output.
func Unusable(producer *messages.AttemptID, err error) error {
	d := details(err)
	d.unusable = producer
	return d
}

// BadRecord marks an error that the next attempt can avoid by rejecting a record.
func BadRecord(number int64, err error) error {
	d := details(err)
	d.badRecord = number
	return d
}

// Abort is a panic value that stands for an ordinary error, and gets no stack.
type Abort struct{ Err error }

// Catch runs f, and returns a panic as an error that has the stack of the user's code.
func Catch(f func() error) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case Abort:
			err = r.Err
		default:
			err = detailed{error: fmt.Errorf("panic: %v", r), stack: panicStack()}
		}
	}()
	return f()
}

// panicStack leaves out the engine's frames, unless the panic began in one.
func panicStack() string {
	pcs := make([]uintptr, maxFrames)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	var stack strings.Builder
	engineFault := false
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		engine := inEngine(frame.Function)
		engineFault = engineFault || engine && stack.Len() == 0
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "sync.(*WaitGroup).Go") && (!engine || engineFault) {
			fmt.Fprintf(&stack, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
		}
	}
	return stack.String()
}

func inEngine(function string) bool {
	rest, ours := strings.CutPrefix(function, "github.com/troupe-mr/troupe/")
	return ours && !strings.Contains(rest, "_test.") && !strings.HasPrefix(rest, "examples")
}

// Describe returns the error as a message.
func Describe(err error) *messages.Failure {
	d := details(err)
	message := err.Error()
	full := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
	if full {
		message += "; the disk is full: free some space, or choose another disk for the output or for scratch files (--dir)"
	}
	return &messages.Failure{
		Message: clip(message), Place: clip(d.place), Stack: clip(d.stack),
		Permanent: d.permanent, DiskFull: full, Unusable: d.unusable, BadRecord: d.badRecord,
	}
}

func clip(text string) string {
	if len(text) > maxTextBytes {
		return text[:maxTextBytes] + "…"
	}
	return text
}

// Quote shows the start of a record, safe to print on a terminal.
func Quote(record []byte) string {
	if len(record) > maxQuoteBytes {
		return fmt.Sprintf("%q… (%d bytes)", record[:maxQuoteBytes], len(record))
	}
	return fmt.Sprintf("%q", record)
}
