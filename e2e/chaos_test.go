package e2e_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/troupe-mr/troupe/bench/workload"
	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/services"
)

var chaosRuns = flag.Int("chaos-runs", 10, "how many seeds TestChaos runs, by turns embedded and on a cluster")

func recordCounters(result *client.Result) string {
	all := maps.Clone(result.Counters["Map-Reduce Framework"])
	maps.DeleteFunc(all, func(name string, _ int64) bool {
		return !strings.HasSuffix(name, "put records") && !strings.HasSuffix(name, "groups")
	})
	return fmt.Sprint(all)
}

func TestChaos(t *testing.T) {
	c := newCluster(t, &services.Consul{})
	c.nodeArgs = append(c.nodeArgs, "--allow-faults")
	c.addNodes("a", "b", "c")
	line := func(name string, packed bool) []string {
		bucket := map[bool]string{false: "0", true: "512K"}[packed]
		return []string{name, name, "out", "--reducers=4", "-Dmapreduce.job.maps=6", "-Dtroupe.shuffle.bucket.size=" + bucket, "--overwrite", "--json"}
	}
	wantBytes, wantCounters, kills := map[string]string{}, map[string]string{}, map[string]int{}
	for _, name := range workload.Names {
		check(t, workload.Generate(name, c.path(name), 30e6, 1))
		for _, packed := range []bool{true, false} {
			wantCounters[fmt.Sprint(name, packed)] = recordCounters(c.run("examples", append(line(name, packed), "-l")...))
		}
		wantBytes[name] = fingerprint(t, c.path("out"))
	}
	for seed := range *chaosRuns {
		name, packed, result := workload.Names[seed%len(workload.Names)], seed%3 != 0, new(client.Result)
		job := c.start("examples", append(line(name, packed), fmt.Sprint("--chaos=", seed), fmt.Sprint("--local=", seed%2 == 0))...)
		check(t, json.Unmarshal([]byte(job.expect(0, "chaos: killed ")), result))
		if got, want := fingerprint(t, c.path("out"))+recordCounters(result), wantBytes[name]+wantCounters[fmt.Sprint(name, packed)]; got != want {
			t.Errorf("%v gives %s, want %s\n%s", job.Args, got, want, &job.stderr)
		}
		for _, report := range strings.Split(job.stderr.String(), "chaos: killed ")[1:] {
			kills[strings.Fields(report)[0]]++
		}
		equal(t, tree(t, c.scratch), "")
	}
	c.wantNoScratch()
	t.Log("killed: ", kills)
}
