package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestNothingOfTheUsersIsDestroyed(t *testing.T) {
	u := newUser(t)
	u.write("data/in", "a")
	u.write("mine/notes", "keep")
	check(t, os.Symlink("out", u.path("alias")))
	u.start("examples", "wordcount", "data", "out").expect(0)
	before := tree(t, u.dir)
	u.start("examples", "wordcount", "data", "out").expect(1, "already exists", "--overwrite")
	for _, c := range [][3]string{
		{"data", "mine", "it holds notes"},
		{"data", "mine/notes", "is not a directory"},
		{"data/in", "data", "holds the input"},
		{"alias", "out", "holds the input"},
		{"out/part-*", "alias", "holds the input"},
		{"data", ".", "holds the working directory"},
		{"data", u.home, "holds the home"},
	} {
		u.start("examples", "wordcount", c[0], c[1], "--overwrite").expect(1, c[2])
	}
	u.wantClean(before)

	u.write("data/in", "error")
	u.start("faulty", "obey", "data", "out", "-", "--overwrite").expect(1, "told to fail")
	equal(t, u.read("out"), "a\t1\n")
	u.start("examples", "wordcount", "data", "alias", "--overwrite").expect(0)
	equal(t, u.read("out"), "error\t1\n")
	u.wantClean(before)
}

func TestUserCodeThatDies(t *testing.T) {
	u := newUser(t)
	u.write("in", "fine\npanic\n")
	u.start("faulty", "obey", "in", "out", "-").expect(1,
		"panic: told to panic", u.path("in")+`, offset 5, record "panic"`, "after 4 attempts", "main.act\n", "faulty/main.go:")
	u.write("in", "exit\n")
	u.start("faulty", "obey", "in", "out", "-").expect(1, "exit status 3", "it printed last:\nlast words")
	u.wantClean("in")
}

func TestARecordOverTheDefaultLimit(t *testing.T) {
	u := newUser(t)
	line := strings.Repeat("x", 64<<20)
	u.write("in", "a\n"+line)
	u.start("examples", "sort", "in", "out", "--memory=256M").expect(0)
	equal(t, u.read("out"), "a\n"+line+"\n")
	check(t, os.RemoveAll(u.path("out")))
	u.write("in", "a\n"+line+"x")
	u.start("examples", "sort", "in", "out").expect(1, "over the limit of 67108864 bytes", "in, offset 2")
	u.wantClean("in")
}

// A waiting job is one whose map has started a child process, and waits for the test.
type waitingJob struct {
	*process
	signals string
}

func (u *user) startWaiting(args ...string) waitingJob {
	u.Helper()
	u.write("in", "wait\n")
	job := waitingJob{signals: u.TempDir()}
	job.process = u.start("faulty", append([]string{"obey", "in", "out", job.signals}, args...)...)
	job.awaitAttempts(1)
	return job
}

func (j waitingJob) awaitAttempts(n int) {
	j.t.Helper()
	eventually(j.t, "the map waits", func() bool { return len(j.pids("*")) >= 2*n })
}

func (j waitingJob) pids(kind string) (pids []int) {
	names, _ := filepath.Glob(filepath.Join(j.signals, kind+"-*"))
	for _, name := range names {
		pid, _ := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:])
		pids = append(pids, pid)
	}
	return pids
}

func (j waitingJob) proceed() { check(j.t, os.WriteFile(filepath.Join(j.signals, "go"), nil, 0o600)) }

func (j waitingJob) wantNoProcesses() {
	j.t.Helper()
	for _, pid := range j.pids("*") {
		eventually(j.t, fmt.Sprint("process ", pid, " is gone"), func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func TestAnInterruptLeavesNothing(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		u := newUser(t)
		job := u.startWaiting()
		check(t, job.Process.Signal(signal))
		job.expect(130, "the job was killed")
		job.wantNoProcesses()
		u.wantClean("in")
	}
}

func TestALaterRunClearsUpAfterAKilledOneButNotALiveOne(t *testing.T) {
	u := newUser(t)
	job := u.startWaiting()
	u.start("examples", "wordcount", "in", "out").expect(1, "is held by another job", fmt.Sprint("process ", job.Process.Pid))
	check(t, job.Process.Kill())
	job.expect(-1)
	job.wantNoProcesses()
	u.start("examples", "wordcount", "in", "out").expect(0)
	u.wantClean("in out out/_SUCCESS out/part-r-00000")
}

func TestAKilledTaskProcessCostsNoAttempt(t *testing.T) {
	u := newUser(t)
	job := u.startWaiting("-Dmapreduce.map.maxattempts=1", "--verbose")
	check(t, syscall.Kill(job.pids("task")[0], syscall.SIGKILL))
	job.awaitAttempts(2)
	job.proceed()
	job.expect(0, "Killed map tasks=1", "Map input records=1")
	job.wantNoProcesses()
	equal(t, u.read("out"), "wait\n")
}

func TestADamagedOrMissingShuffleFileIsMadeAgain(t *testing.T) {
	damageShuffle(t, os.Remove)
	damageShuffle(t, func(path string) error { return os.Truncate(path, 10) })
	damageShuffle(t, func(path string) error {
		content, _ := os.ReadFile(path)
		return os.WriteFile(path, []byte(strings.Replace(string(content), "line", "lime", 1)), 0o600)
	})
}

func damageShuffle(t *testing.T, damage func(path string) error) {
	t.Helper()
	u := newUser(t)
	u.write("first", "this line is shuffled\n")
	u.write("in", "wait\n")
	job := waitingJob{signals: t.TempDir()}
	job.process = u.start("faulty", "obey", "first,in", "out", job.signals, "--slots=1", "-Dmapred.max.split.size=100", "-Dmapreduce.reduce.maxattempts=1", "-v")
	job.awaitAttempts(1)
	files, _ := filepath.Glob(filepath.Join(u.scratch, "*", "shuffle-0", "*"))
	check(t, damage(files[0]))
	job.proceed()
	job.expect(0, "Finished tasks run again=1", "Map input records=2")
	equal(t, u.read("out"), "this line is shuffled\nwait\n")
	u.wantClean("first in out out/_SUCCESS out/part-r-00000")
}

func TestAFullDisk(t *testing.T) {
	needMounts(t)
	for _, args := range [][]string{{"small/out"}, {"out", "--dir", "small"}, {"small/out", "--home", "small/home"}} {
		u := newUser(t)
		u.write("in", strings.Repeat("a line that takes some room\n", 100_000))
		check(t, os.Mkdir(u.path("small"), 0o755))
		u.prefix = slices.Concat(inMountNamespace, []string{"sh", "-c", `mount -t tmpfs -o size=1m none small && "$@"; status=$?; find small -type f ! -path "*/history/*"; exit $status`, "sh"})
		left := u.start("examples", append([]string{"sort", "in"}, args...)...).expect(1, "no space left on device", "the disk is full")
		equal(t, left, "")
		u.wantClean("in small")
	}
}

var inMountNamespace = []string{"unshare", "--map-root-user", "--mount"}

func needMounts(t *testing.T) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), inMountNamespace[0], append(inMountNamespace[1:], "true")...).CombinedOutput(); err != nil {
		unavailable(t, fmt.Sprintf("a mount namespace: %v %s", err, out))
	}
}

// unavailable skips a test that the machine cannot run, except in CI, which must run them all.
func unavailable(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("this test needs ", what)
	}
	t.Skip("this test needs ", what)
}
