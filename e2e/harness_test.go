// Package e2e_test runs Troupe's programs as users do, in real processes.
package e2e_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const patience = 60 * time.Second

var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "troupe-e2e-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(bin)
	if out, err := exec.Command("go", "build", "-o", bin, "../cmd/troupe", "../examples", "./faulty").CombinedOutput(); err != nil { //nolint:noctx // There is no test yet.
		log.Panicf("%v\n%s", err, out)
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A user has a working directory, a home and a scratch directory of their own.
type user struct {
	*testing.T
	dir, home, scratch string
	env                []string
	// prefix goes before each command.
	prefix []string
}

func newUser(t *testing.T) *user {
	t.Helper()
	u := &user{T: t, dir: t.TempDir(), home: t.TempDir(), scratch: t.TempDir()}
	u.env = append(os.Environ(), "TROUPE_HOME="+u.home, "TMPDIR="+u.scratch, "HOME="+t.TempDir(), "TROUPE_CLUSTER=", "TROUPE_SECRET_FILE=")
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, content string) {
	u.Helper()
	check(u.T, os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	check(u.T, os.WriteFile(u.path(name), []byte(content), 0o600))
}

// read returns the files of a directory, end to end.
func (u *user) read(dir string) (content string) {
	u.Helper()
	entries, err := os.ReadDir(u.path(dir))
	check(u.T, err)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(u.path(dir), entry.Name()))
		check(u.T, err)
		content += string(data)
	}
	return content
}

// A transcript may be read while its process still writes it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(b)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr transcript
}

func (u *user) start(program string, args ...string) *process {
	u.Helper()
	line := append(append(append([]string{}, u.prefix...), filepath.Join(bin, program)), args...)
	p := &process{Cmd: exec.CommandContext(u.Context(), line[0], line[1:]...), t: u.T}
	p.Dir, p.Env, p.Stdout, p.Stderr, p.WaitDelay = u.dir, u.env, &p.stdout, &p.stderr, time.Second
	check(u.T, p.Start())
	return p
}

// expect waits for the process, checks its status and its messages, and returns its results.
func (p *process) expect(status int, messages ...string) string {
	p.t.Helper()
	defer time.AfterFunc(3*patience, func() { _ = p.Process.Kill() }).Stop()
	_ = p.Wait()
	if got := p.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v: status %d, want %d\n%s", p.Args, got, status, &p.stderr)
	}
	for _, want := range messages {
		if !strings.Contains(p.stderr.String(), want) {
			p.t.Errorf("%v: want %q in:\n%s", p.Args, want, &p.stderr)
		}
	}
	return p.stdout.String()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until ", what)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.500s, want %.500s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// tree lists all below a directory.
func tree(t *testing.T, dir string) string {
	t.Helper()
	var names []string
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return strings.Join(names[1:], " ")
}

// wantClean checks that the working directory holds just these, and that no job has left anything.
func (u *user) wantClean(files string) {
	u.Helper()
	equal(u.T, tree(u.T, u.dir), files)
	equal(u.T, tree(u.T, u.scratch), "")
	for name := range strings.FieldsSeq(tree(u.T, u.home)) {
		if name != "jobs" && !strings.HasPrefix(name, "history") {
			u.Error("the home holds ", name)
		}
	}
}
