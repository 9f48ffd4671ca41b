package e2e_test

import (
	"fmt"
	"testing"

	"github.com/troupe-mr/troupe/bench/measure"
	"github.com/troupe-mr/troupe/bench/workload"
)

func TestJobsLargerThanMemoryKeepToTheBudget(t *testing.T) {
	// Three processes cost some memory of their own, beside the engine's buffers.
	const inputBytes, budgetBytes, overheadBytes = 300e6, 48 << 20, 60 << 20
	u := newUser(t)
	check(t, workload.Generate("sort", u.path("in"), inputBytes, 1))
	for program, job := range map[string]string{"examples": "sort", "faulty": "hotkey"} {
		p := u.start(program, job, "in", job, "--slots=2", fmt.Sprint("--memory=", budgetBytes))
		peak := measure.PeakMemory(p.Process.Pid)
		p.expect(0)
		if got := peak(); got > budgetBytes+overheadBytes || got < budgetBytes/4 {
			t.Errorf("%s took %d MiB", job, got>>20)
		}
	}
	equal(t, u.read("hotkey"), "hot\t3000000\n")
	want, err := workload.DigestOf(u.Context(), u.path("in"))
	check(t, err)
	got, err := workload.DigestOf(u.Context(), u.path("sort"))
	check(t, err)
	want.Ascending = true
	equal(t, got, want)
}
