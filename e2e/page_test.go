package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/troupe-mr/troupe/internal/history"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/services"
	"github.com/troupe-mr/troupe/messages"
)

const markup = `<img src=x onerror="window.injected=1"><script>window.injected=1</script><b>bold</b> &amp;`

func TestThePageFollowsARunningJob(t *testing.T) {
	c := newCluster(t, &services.Consul{})
	c.nodeArgs = append(c.nodeArgs, "--allow-faults", "--slots=2")
	c.addNodes("a", "b")
	b := c.openPage()
	b.shows("No job has run yet")

	c.write("in", "fail once\nsay "+markup+"\nwait\n"+numbered(10_000)+strings.Repeat("<i>hot</i>\n", 90_000))
	job := waitingJob{signals: t.TempDir()}
	job.process = c.start("faulty", "group", "in", "out", job.signals, "-Dmapreduce.job.name="+markup, "-Dmapreduce.job.maps=6", "--reducers=4",
		"-Dmapreduce.reduce.speculative=false", "-Dfs.s3a.secret.key=hunter2", "-Ddatabase=postgres://me:hunter2@db/x")
	job.awaitAttempts(1)
	b.shows(markup, "running", "1 failed")
	b.photograph("jobs")
	b.click("a.name")
	b.shows("6 / 6 tasks", "3 / 4 tasks, 1 running", "11 attempts in")
	equal(t, b.eval("document.title"), markup+" · Troupe")
	b.photograph("running")

	visit := func(link string, texts ...string) {
		t.Helper()
		b.click(`nav a[href$="/` + link + `"]`)
		b.shows(texts...)
		equal(t, b.eval(`[window.injected, document.querySelector("main :is(img, script, b, i:not([class]))"), /hunter2/.test(document.body.innerText), trouble.hidden]`), ",,false,true")
		b.photograph(link)
	}
	visit("attempts", "told to fail <b>once</b>", `at key "fail once"`, "--replay")
	visit("logs", markup, "--- attempt")
	visit("partitions", "reduce: 4 partitions", "map: 6 splits")
	visit("settings", "fs.s3a.secret.key\t<hidden>", "postgres://me:<hidden>@db/x")
	visit("nodes", "leader", c.nodes["b"].address)
	c.start("troupe", "actor", "kill", "Job").expect(0)
	visit("actors", "ReduceTask", "1 restart")

	// The new Job has the attempts from its journal.
	b.click("a.brand")
	b.click("a.name")
	b.shows("11 attempts in")
	job.proceed()
	job.expect(0)
	visit("counters", "succeeded", `"<i>hot</i>" has 90%`, "Map input records\t100,003")

	b.click(`nav a[href$="/timeline"]`)
	b.shows("11 attempts in")
	x, y := b.findColour("--failed")
	b.do(chromedp.MouseClickXY(x, y))
	b.shows("told to fail <b>once</b>")
	b.photograph("timeline")
	equal(t, b.eval(`document.querySelectorAll(".callout").length`), "1")

	base := b.url[:strings.LastIndex(b.url[:len(b.url)-1], "/")]
	for _, path := range []string{"/", "/api/jobs", "/" + strings.Repeat("A", 26) + "/api/jobs"} {
		status, _ := get(t, base+path)
		equal(t, status, http.StatusForbidden)
	}
}

// findColour returns where in the window the timeline first has one of the page's colours.
func (b *browser) findColour(name string) (x, y float64) {
	b.Helper()
	found := b.eval(`(() => {
		const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
		const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
		const [r, g, b] = getComputedStyle(canvas).getPropertyValue(` + strconv.Quote(name) + `).match(/\w\w/g);
		const at = pixels.indexOf(parseInt("ff" + b + g + r, 16));
		return at < 0 ? "nowhere" : (box.left + at % canvas.width + 1) + " " + (box.top + at / canvas.width + 3);
	})()`)
	_, err := fmt.Sscan(found, &x, &y)
	check(b.T, err)
	return x, y
}

func TestThePageShowsEmbeddedRunsOfAnySize(t *testing.T) {
	u := newUser(t)
	u.write("in", "panic\n")
	u.start("faulty", "obey", "in", "out", "-").expect(1)
	check(t, history.NewShelf(u.home).Put(t.Context(), hugeJob()))
	b := u.openPage()
	b.shows("Embedded runs", "Huge", "Obey", "4 failed")

	began := time.Now()
	b.click("a.name")
	b.shows("100,001 attempts in 400 slots")
	t.Log("the timeline was drawn after", time.Since(began))
	b.findColour("--failed")
	b.photograph("huge")
	b.click(`nav a[href$="/partitions"]`)
	b.shows("map: 100,000 splits")
	b.photograph("huge-partitions")
	b.click(`nav a[href$="/attempts"]`)
	b.shows("50 of 100,001")
	if elements, _ := strconv.Atoi(b.eval(`document.querySelectorAll("*").length`)); elements > 1000 {
		t.Errorf("the page has %d elements", elements)
	}

	b.click("a.brand")
	b.click("tr:last-child a.name")
	b.shows("Why it failed", "panic: told to panic", "--replay")
	b.photograph("failed")
}

// hugeJob has 100,000 maps on 100 nodes of 4 slots, and one failed attempt.
func hugeJob() history.Job {
	const tasks, slots = 100_000, 400
	now, random := time.Now().Add(time.Second), rand.New(rand.NewPCG(1, 1))
	var attempts []*messages.AttemptRecord
	var busyMs [slots]int64
	for i := range int32(tasks + 1) {
		from, tookMs := now.UnixMilli()+busyMs[i%slots], 500+random.Int64N(2000)
		busyMs[i%slots] += tookMs
		attempts = append(attempts, &messages.AttemptRecord{
			Attempt: &messages.AttemptID{Task: i % tasks, Number: i / tasks}, State: messages.AttemptStatus_STATE_SUCCEEDED, Node: fmt.Sprint("node-", i%slots/4),
			Span:     &messages.Span{LaunchedUnixMs: from, BegunUnixMs: from, EndedUnixMs: from + tookMs},
			Activity: &messages.Activity{InputBytes: tookMs * 1e5, Phases: []*messages.Activity_Phase{{Kind: messages.Activity_Phase_KIND_MAP}}},
		})
	}
	attempts[0].State, attempts[0].Failure = messages.AttemptStatus_STATE_FAILED, &messages.Failure{Message: "bad luck"}
	plan := &messages.Plan{Stages: []*messages.Stage{{Name: "map", Tasks: tasks, Source: &messages.Stage_Input{Input: &messages.Input{Patterns: []string{"logs"}}}}}}
	return history.Of(&jobdir.Job{Plan: plan}, &messages.JobStatus{
		Job: jobdir.NewID(now), Name: "Huge", State: messages.JobStatus_STATE_SUCCEEDED, SubmittedUnixMs: now.UnixMilli(), EndedUnixMs: now.UnixMilli() + busyMs[0],
		Stages: []*messages.StageStatus{{Name: "map", Tasks: tasks, Done: tasks, FailedAttempts: 1}},
	}, attempts)
}
