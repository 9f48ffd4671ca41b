package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/services"
)

func TestProgressIsBarsOnATerminalAndLinesElsewhere(t *testing.T) {
	u := newUser(t)
	u.write("in", "say hello\nstall once\n")
	signals := t.TempDir()
	job := waitingJob{signals: signals, process: &process{t: t}}
	job.Cmd = exec.CommandContext(t.Context(), filepath.Join(bin, "faulty"), "obey", "in", "out", signals, "-Dmapreduce.input.fileinputformat.split.maxsize=10", "--slots=1")
	job.Dir, job.Env = u.dir, append(slices.Clip(u.env), "TERM=xterm", "NO_COLOR=")
	terminal, err := pty.StartWithSize(job.Cmd, &pty.Winsize{Rows: 24, Cols: 120})
	check(t, err)
	defer terminal.Close()
	go func() { _, _ = io.Copy(&job.stderr, terminal) }()
	shows := func(p *process, pattern string) {
		t.Helper()
		defer func() {
			if t.Failed() {
				t.Logf("%q", &p.stderr)
			}
		}()
		eventually(t, "it shows "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(p.stderr.String()) })
	}
	shows(job.process, `map .*━.*─.* \d\d% +\d+ B of 21 B .* 1/3`)
	job.proceed()
	job.expect(0)
	shows(job.process, `(?s)hello.*sort .*━.* 100% .* done +1/1.*Obey succeeded`)

	plain := u.startWaiting("--overwrite")
	shows(plain.process, `map \d+% \d B of 5 B.* 0/1; sort 0% waiting 0/1\n`)
	plain.proceed()
	if plain.expect(0); strings.Contains(plain.stderr.String(), "\x1b") {
		t.Errorf("%q", &plain.stderr)
	}
	quiet := u.start("faulty", "obey", "in", "out", plain.signals, "--overwrite", "--quiet")
	equal(t, quiet.expect(0)+quiet.stderr.String(), "")
}

func TestEveryCommandHasAnExampleAndJSON(t *testing.T) {
	u := newUser(t)
	var visit func(path ...string)
	visited := 0
	visit = func(path ...string) {
		visited++
		help := u.start("troupe", append(path, "--help")...).expect(0)
		if !regexp.MustCompile(`Examples?:\n .*troupe `).MatchString(help) {
			t.Errorf("%v has no example:\n%s", path, help)
		}
		if !strings.Contains(help, "[command]") {
			if !strings.Contains(help, "--json") {
				t.Errorf("%v has no --json", path)
			}
			return
		}
		for line := range strings.Lines(u.start("troupe", append(append([]string{"__complete"}, path...), "")...).expect(0)) {
			if name, _, ok := strings.Cut(line, "\t"); ok && name != "help" && name != "completion" {
				visit(append(slices.Clip(path), name)...)
			}
		}
	}
	visit()
	equal(t, visited, 21)
	equal(t, u.start("troupe", "help", "streaming").expect(0), u.start("troupe", "streaming", "--help").expect(0))
	if words := u.start("troupe", "__complete", "streaming", "-mapp").expect(0); !strings.HasPrefix(words, "-mapper\t") {
		t.Error(words)
	}

	var version map[string]string
	if check(t, json.Unmarshal([]byte(u.start("troupe", "version", "--json").expect(0)), &version)); version["version"] == "" {
		t.Error(version)
	}
	u.write("rows.csv", "a,b\n1,\n")
	equal(t, u.start("troupe", "run", "--json", "-e", "create table t (a string, b bigint); tunnel upload rows.csv t -h true; read t; show tables").expect(0),
		`{"message":"OK"}
{"message":"OK: 1 rows uploaded to default.t."}
{"columns":["a","b"],"rows":[["1",null]]}
{"names":["t"]}
`)
}

func TestEmbeddedRunsAreRemembered(t *testing.T) {
	u := newUser(t)
	u.write("in", "say last words\nerror\n")
	var failed client.Status
	check(t, json.Unmarshal([]byte(u.start("faulty", "obey", "in", "out", "-", "--json", "-Ds3.secret.key=hunter2", "-Dmapreduce.map.maxattempts=1").expect(1)), &failed))
	short := failed.ShortID()
	equal(t, fmt.Sprint(failed.State, " ", failed.Error.Message, " ", failed.Error.Attempt), "failed told to fail "+short+".0.0.0")
	equal(t, u.status(short[:3]).Error.Message, "told to fail")
	if logs := u.start("troupe", "job", "logs", short).expect(0); !strings.HasSuffix(logs, "--- attempt "+short+".0.0.0\nlast words\n") {
		t.Error(logs)
	}
	if words := u.start("troupe", "__complete", "job", "status", "").expect(0); !strings.HasPrefix(words, short+"\tObey, failed") {
		t.Error(words)
	}
	u.start("troupe", "job", "status", "0").expect(1, "there is no job")
	history := filepath.Join(u.home, "history", failed.ID)
	info, err := os.Stat(history)
	check(t, err)
	kept, err := os.ReadFile(filepath.Join(history, "job.history"))
	if check(t, err); strings.Contains(string(kept), "hunter2") || info.Mode().Perm() != 0o700 {
		t.Errorf("%v %q", info.Mode(), kept)
	}

	job := u.startWaiting()
	eventually(t, "the running job is listed", func() bool {
		return regexp.MustCompile(`(?s)` + short + ` .* failed .* running `).MatchString(u.start("troupe", "job", "ls").expect(0))
	})
	job.proceed()
	job.expect(0)
}

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check(t, err)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(data)
}

func TestMetrics(t *testing.T) {
	c := newCluster(t, &services.Consul{})
	address := fmt.Sprint("127.0.0.1:", services.Ports(1))
	c.nodeArgs = append(c.nodeArgs, "--metrics", address, "--allow-faults")
	c.addNodes("a")
	has := func(lines ...string) {
		t.Helper()
		for _, line := range lines {
			eventually(t, line, func() bool {
				_, page := get(t, "http://"+address+"/metrics")
				return strings.Contains(page, "\ntroupe_"+line+"\n")
			})
		}
	}
	job := c.startWaiting()
	has("leader 1", "nodes 1", "slots_busy 1", "jobs_running 1", "tasks_waiting 1")
	job.proceed()
	c.start("troupe", "job", "kill", regexp.MustCompile(`following job (\w+)`).FindStringSubmatch(job.expect(0) + job.stderr.String())[1]).expect(1, "had already succeeded")
	c.start("troupe", "actor", "kill", "Scheduler").expect(0)
	has("slots_busy 0", "jobs_running 0", `jobs_total{state="succeeded"} 1`, `attempts_total{state="succeeded"} 2`, `bytes_total{step="read"} 5`, `actor_failures_total{kind="Scheduler"} 1`)
	if _, page := get(t, "http://"+address+"/debug/pprof/goroutine?debug=1"); !strings.Contains(page, "daemon.Run") {
		t.Error(page)
	}
	c.start("troupe", "node", "--metrics", address).expect(1, "give a free HOST:PORT")
}
