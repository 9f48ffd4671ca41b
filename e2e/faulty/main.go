// Command faulty holds jobs that misbehave, for the end-to-end tests.
package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-mr/troupe/mr"
)

func main() {
	mr.Main(mr.Define("Obey", obey), mr.Define("HotKey", hotKey), mr.Define("Lookup", lookup), mr.Define("Fickle", fickle), mr.Define("Group", group))
}

// obey copies its input, and does what some lines say. It signals to the test through files in a directory.
func obey(p *mr.Plan) {
	in, out, signals := p.Arg("in"), p.Arg("out"), p.Arg("signals")
	lines := mr.Map(mr.Lines(p, in), func(_ int64, line []byte, out *mr.Out[[]byte, mr.None]) error {
		out.Emit(line, mr.None{})
		return act(string(line), signals, out.Progress)
	})
	lines.Reducers(1).WriteText(out)
}

func act(order, signals string, progress func()) error {
	if text, ok := strings.CutPrefix(order, "say "); ok {
		fmt.Println(text)
	}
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
	case "stall once":
		if os.Mkdir(filepath.Join(signals, "stalled"), 0o700) == nil {
			return wait(signals)
		}
	case "fail once":
		if os.Mkdir(filepath.Join(signals, "failed"), 0o700) == nil {
			return errors.New("told to fail <b>once</b>")
		}
	case "need a quick node":
		if os.Getenv("UNSOUND") != "" {
			time.Sleep(1500 * time.Millisecond)
		}
		time.Sleep(150 * time.Millisecond)
	case "dawdle":
		for range 40 {
			progress()
			time.Sleep(100 * time.Millisecond)
		}
	case "need a sound node":
		if time.Sleep(100 * time.Millisecond); os.Getenv("UNSOUND") != "" {
			return errors.New("this node is unsound")
		}
	}
	return nil
}

// fickle sends one random token through two shuffles to each of two part files. The last reducers wait.
func fickle(p *mr.Plan) {
	in, out, signals := p.Arg("in"), p.Arg("out"), p.Arg("signals")
	spread := func(d mr.Data[int, string]) mr.Data[int, string] {
		return d.Reducers(2).PartitionBy(func(key, _ int) int { return key })
	}
	tokens := mr.Map(mr.Lines(p, in), func(_ int64, _ []byte, out *mr.Out[int, string]) error {
		token := rand.Text()
		out.Emit(0, token)
		out.Emit(1, token)
		return nil
	})
	mr.Map(spread(spread(tokens).Fold(mr.Max)).Fold(mr.Max), func(_ int, token string, out *mr.Out[string, mr.None]) error {
		out.Emit(token, mr.None{})
		return wait(signals)
	}).WriteText(out)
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

// group counts equal lines in its reducers, which obey them. With -Dlopsided=true, nine in ten go to one.
func group(p *mr.Plan) {
	in, out, signals := p.Arg("in"), p.Arg("out"), p.Arg("signals")
	lines := mr.Map(mr.Lines(p, in), func(_ int64, line []byte, out *mr.Out[string, mr.None]) error {
		out.Emit(string(line), mr.None{})
		return nil
	})
	if p.Conf("lopsided", "") == "true" {
		lines = lines.PartitionBy(func(key string, partitions int) int { return max(int(key[len(key)-1]-'0')-8, 0) % partitions })
	}
	mr.Reduce(lines, func(line string, values *mr.Values[mr.None], out *mr.Out[string, int]) error {
		n := 0
		for range values.All() {
			n++
		}
		out.Emit(line, n)
		return act(line, signals, out.Progress)
	}).WriteText(out)
}
