// Command faulty holds jobs that misbehave, for the end-to-end tests.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/troupe-mr/troupe/mr"
)

func main() {
	mr.Main(mr.Define("Obey", obey), mr.Define("HotKey", hotKey), mr.Define("Lookup", lookup))
}

// obey copies its input, and does what some lines say. It signals to the test through files in a directory.
func obey(p *mr.Plan) {
	in, out, signals := p.Arg("in"), p.Arg("out"), p.Arg("signals")
	lines := mr.Map(mr.Lines(p, in), func(_ int64, line []byte, out *mr.Out[[]byte, mr.None]) error {
		out.Emit(line, mr.None{})
		return act(string(line), signals)
	})
	lines.Reducers(1).WriteText(out)
}

func act(order, signals string) error {
	switch order {
	case "panic":
		panic("told to panic")
	case "error":
		return errors.New("told to fail")
	case "exit":
		fmt.Fprintln(os.Stderr, "last words")
		os.Exit(3)
	case "print":
		fmt.Println(os.Environ())
	case "wait":
		return wait(signals)
	}
	return nil
}

// wait leaves a child behind, announces both, and returns once there is a file named go.
func wait(signals string) error {
	child := exec.Command("sleep", "600") //nolint:noctx // It is the engine that must end it.
	if err := child.Start(); err != nil {
		return err
	}
	for name, pid := range map[string]int{"task-": os.Getpid(), "child-": child.Process.Pid} {
		if err := os.WriteFile(filepath.Join(signals, name+strconv.Itoa(pid)), nil, 0o600); err != nil {
			return err
		}
	}
	for {
		if _, err := os.Stat(filepath.Join(signals, "go")); err == nil {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// hotKey sends every line to one key, and counts them there.
func hotKey(p *mr.Plan) {
	lines := mr.Map(mr.Lines(p, p.Arg("in")), func(_ int64, line []byte, out *mr.Out[string, []byte]) error {
		out.Emit("hot", line)
		return nil
	})
	mr.Reduce(lines, func(key string, values *mr.Values[[]byte], out *mr.Out[string, int]) error {
		n := 0
		for range values.All() {
			n++
		}
		out.Emit(key, n)
		return nil
	}).WriteText(p.Arg("out"))
}

// lookup puts the content of a small file beside each line.
func lookup(p *mr.Plan) {
	in, out, table := p.Arg("in"), p.Arg("out"), mr.Broadcast(p, p.Arg("table"), io.ReadAll)
	mr.Map(mr.Lines(p, in), func(_ int64, line []byte, out *mr.Out[[]byte, []byte]) error {
		out.Emit(line, table.Get())
		return nil
	}).WriteText(out)
}
