// Package cli holds the habits that all of Troupe's commands share: exit statuses, signals and option spellings.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/troupe-mr/troupe/internal/config"
)

// The exit statuses.
const (
	ExitFailed      = 1
	ExitUsage       = 2
	ExitInterrupted = 130
)

type usageError struct{ error }

// Usage marks an error as one in the command line.
func Usage(err error) error { return usageError{err} }

// WrongArgs says that a job was given too few or too many arguments.
func WrongArgs(job string, names, given []string) error {
	hint := ""
	if len(given) > len(names) {
		hint = "; quote a glob, or join several inputs with commas"
	}
	return Usage(fmt.Errorf("%s takes the arguments [%s], and was given %d%s", job, strings.Join(names, " "), len(given), hint))
}

// Main runs a command, prints its error and returns its exit status. The first
// interrupt ends the command's context, and a second ends the process.
func Main(program string, command func(context.Context) error) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	// Asking for SIGPIPE keeps a closed terminal or pipe from ending the process before it has cleared up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	err := command(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", program, err)
	if _, ok := errors.AsType[usageError](err); ok {
		return ExitUsage
	} else if ctx.Err() != nil {
		return ExitInterrupted
	}
	return ExitFailed
}

// Respell gives long options that have one dash, as Hadoop writes them, their second.
func Respell(flags *pflag.FlagSet, line []string) []string {
	respelt := make([]string, len(line))
	for i, word := range line {
		if word == "--" {
			return append(respelt[:i], line[i:]...)
		}
		name, _, _ := strings.Cut(word, "=")
		if len(name) > 2 && name[0] == '-' && flags.Lookup(name[1:]) != nil {
			word = "-" + word
		}
		respelt[i] = word
	}
	return respelt
}

// Size is an option that holds a number of bytes.
type Size int64

// Set implements pflag.Value.
func (s *Size) Set(value string) error {
	n, err := config.ParseSize(value)
	*s = Size(n)
	return err
}

func (s *Size) String() string { return fmt.Sprint(int64(*s)) }

// Type implements pflag.Value.
func (*Size) Type() string { return "size" }

// Properties is an option that collects name=value pairs; the last of a name wins.
type Properties config.Properties

// Set implements pflag.Value.
func (p Properties) Set(pair string) error {
	name, value, ok := strings.Cut(pair, "=")
	if name = strings.TrimSpace(name); !ok || name == "" {
		return errors.New("want name=value")
	}
	config.Properties(p).Set(name, value)
	return nil
}

func (Properties) String() string { return "" }

// Type implements pflag.Value.
func (Properties) Type() string { return "name=value" }
