package e2e_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/services"
)

func TestLookingAfterJobs(t *testing.T) {
	c := newCluster(t, &services.Consul{Token: "consuls-own-token"})
	c.addNodes("a", "b")
	job := c.startWaiting("--detach", "-Dmapred.job.name=long\x1b[2J")
	id := strings.TrimSpace(job.expect(0))
	equal(t, c.status(id).Stages[0].Running, 1)

	c.write("prints", "print\nerror\n")
	c.start("faulty", "obey", "prints", "failed", "-").expect(1, "told to fail", "after 4 attempts")
	var jobs []client.Status
	check(t, json.Unmarshal([]byte(c.start("troupe", "job", "ls", "--json").expect(0)), &jobs))
	if len(jobs) != 2 || jobs[0].ID != id || jobs[0].State != client.Running || jobs[1].State != client.Failed {
		t.Fatalf("got %+v", jobs)
	}
	if list := c.start("troupe", "job", "ls").expect(0); !strings.Contains(list, `long\x1b[2J`) || !strings.Contains(list, "map 0/1 (4 failed)") {
		t.Error(list)
	}
	c.start("troupe", "job", "wait", jobs[1].ID).expect(1, "told to fail")
	c.start("troupe", "job", "kill", jobs[1].ID).expect(1, "had already failed")

	// The task printed its environment.
	logs := c.start("troupe", "job", "logs", jobs[1].ID).expect(0)
	if strings.Count(logs, "TROUPE_HOME=") != 4 || strings.Contains(logs, "TROUPE_SECRET_FILE") || strings.Contains(logs, c.consul.Token) {
		t.Error(logs)
	}

	waiter := c.start("troupe", "job", "wait", id)
	equal(t, c.start("troupe", "job", "kill", id).expect(0), "killed "+id+"\n")
	waiter.expect(1, "the job was killed")
	job.wantNoProcesses()
	equal(t, tree(t, c.dir), "in prints")
	for _, command := range []string{"status", "wait", "logs", "kill"} {
		c.start("troupe", "job", command, "../../etc").expect(1, "there is no job")
		c.start("troupe", "job", command, "job_20200101000000_aaaaaaaa").expect(1, "there is no job")
	}
	c.start("troupe", "job", "statsu").expect(2, "unknown command")
	c.start("examples", "pagerank", "in", "out", "--detach").expect(2, "is a driver")
	c.start("examples", "sort", "in", "out", "--detach", "-l").expect(2, "needs a cluster")
}

func TestAJobOutlivesItsClientUnlessThatIsInterrupted(t *testing.T) {
	c := startCluster(t, "a")
	job := c.startWaiting()
	check(t, job.Process.Signal(os.Interrupt))
	job.expect(130, "the job was killed")
	job.wantNoProcesses()
	equal(t, tree(t, c.dir), "in")

	job = c.startWaiting("--job-key", "nightly 7")
	check(t, job.Process.Kill())
	again := c.start("faulty", "obey", "in", "out", job.signals, "--job-key", "nightly 7")
	job.proceed()
	again.expect(0)
	equal(t, c.read("out"), "wait\n")
	equal(t, len(job.pids("task")), 1)
}

func TestSubmissionsWithOneKeyAreOneJob(t *testing.T) {
	c := startCluster(t, "a")
	c.write("in", "a\n")
	var twins []*process
	for range 4 {
		twins = append(twins, c.start("examples", "wordcount", "in", "out", "--job-key=k", "--detach"))
	}
	id := c.run("examples", "wordcount", "in", "out", "--job-key=k").ID
	for _, twin := range twins {
		equal(t, twin.expect(0), id+"\n")
	}
	equal(t, c.run("examples", "wordcount", "in", "out", "--job-key=k").ID, id)
	c.start("examples", "wordcount", "in", "elsewhere", "--job-key=k").expect(1, "belongs to "+id)
	staged, err := os.ReadDir(filepath.Join(c.home, "jobs"))
	check(t, err)
	equal(t, len(staged), 1)
}

func TestASmallJobIsNotStuckBehindABigOne(t *testing.T) {
	c := startCluster(t, "a", "b")
	c.write("in", strings.Repeat("wait\n", 6))
	big := waitingJob{signals: t.TempDir()}
	big.process = c.start("faulty", "obey", "in", "out", big.signals, "-Dmapreduce.job.maps=6", "-Dmapreduce.map.maxattempts=1")
	big.awaitAttempts(2)
	c.wantWorking()
	big.proceed()
	big.expect(0)
	equal(t, c.read("out"), strings.Repeat("wait\n", 6))
}

func TestProgramsAndResourcesAreShipped(t *testing.T) {
	c := startCluster(t, "a")
	c.write("in", "a\n")
	c.write("table", "shipped")
	c.run("faulty", "lookup", "in", "out", "table", "--program", filepath.Join(bin, "faulty"))
	equal(t, c.read("out"), "a\tshipped\n")
	cached, _ := filepath.Glob(filepath.Join(c.nodes["a"].dir, "*", "cache", "*"))
	equal(t, len(cached), 2)

	c.write("foreign.go", "package main\nfunc main() {}")
	build := exec.CommandContext(t.Context(), "go", "build", "foreign.go")
	build.Dir, build.Env = c.dir, append(os.Environ(), "GOOS=plan9", "GOARCH=amd64")
	check(t, build.Run())
	c.start("faulty", "lookup", "in", "other", "table", "--program=foreign").expect(1,
		"is built for plan9/amd64", "GOOS="+runtime.GOOS+" GOARCH="+runtime.GOARCH+" CGO_ENABLED=0 go build -o")
	c.start("faulty", "lookup", "in", "other", "table", "--program=table").expect(1, "must name a build of this Go program")
	c.start("faulty", "lookup", "in", "other", "table", "--program", filepath.Join(bin, "examples")).expect(1, "the program has no job Lookup")
}
