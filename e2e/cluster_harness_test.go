package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/services"
)

// A testCluster is a user with Consul and some nodes.
type testCluster struct {
	*user
	consul *services.Consul
	nodes  map[string]*node
	// nodeArgs are given to every node.
	nodeArgs []string
}

type node struct {
	*process
	address, dir string
}

// newCluster starts Consul, and no node yet.
func newCluster(t *testing.T, consul *services.Consul) *testCluster {
	t.Helper()
	c := &testCluster{user: newUser(t), consul: consul, nodes: map[string]*node{}}
	services.Require(t, consul.Start(t.Context(), t.TempDir()))
	t.Cleanup(func() { consul.Stop() })
	secret := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(secret, []byte(c.start("troupe", "keygen").expect(0)), 0o600))
	c.env = append(c.env, "TROUPE_SECRET_FILE="+secret, "TROUPE_CLUSTER=consul://"+consul.Address(), "CONSUL_HTTP_TOKEN="+consul.Token)
	c.nodeArgs = []string{"--consul", consul.Address(), "--slots=1", "--memory=128M"}
	return c
}

func startCluster(t *testing.T, names ...string) *testCluster {
	t.Helper()
	c := newCluster(t, &services.Consul{})
	c.addNodes(names...)
	return c
}

func (u *user) startNode(args ...string) *node {
	u.Helper()
	n := &node{dir: u.TempDir()}
	n.process = u.start("troupe", append([]string{"node", "--dir", n.dir}, args...)...)
	u.Cleanup(func() {
		_ = n.Wait() // killed as the test's context has ended
		if u.Failed() {
			u.Logf("%v:\n%s", n.Args, &n.stderr)
		}
	})
	eventually(u.T, "the node has started", func() bool {
		for line := range strings.Lines(n.stderr.String()) {
			var event struct{ Message, Address string }
			if err := json.Unmarshal([]byte(line), &event); err != nil && strings.HasSuffix(line, "\n") {
				u.Fatal("the log is not JSON: ", line)
			} else if event.Message == "node started" {
				n.address = event.Address
			}
		}
		return n.address != ""
	})
	return n
}

func (c *testCluster) addNodes(names ...string) {
	c.Helper()
	for _, name := range names {
		c.nodes[name] = c.startNode(slices.Concat(c.nodeArgs, []string{"--name", name})...)
	}
	c.awaitNodes()
}

// awaitNodes waits until the leader counts just the nodes that should be there, and returns its name.
func (c *testCluster) awaitNodes() (leader string) {
	c.Helper()
	eventually(c.T, "the leader counts every node", func() bool {
		p := c.start("troupe", "nodes", "--json")
		var nodes []client.Node
		if leader = ""; p.Wait() != nil || json.Unmarshal([]byte(p.stdout.String()), &nodes) != nil {
			return false
		}
		for _, n := range nodes {
			if c.nodes[n.Name] == nil {
				return false
			} else if n.Leader {
				leader = n.Name
			}
		}
		return len(nodes) == len(c.nodes) && leader != ""
	})
	return leader
}

func (c *testCluster) kill(name string) {
	check(c.T, c.nodes[name].Process.Signal(syscall.SIGKILL))
	delete(c.nodes, name)
}

func (c *testCluster) wantNoScratch() {
	c.Helper()
	for name, n := range c.nodes {
		eventually(c.T, name+" has no job's files", func() bool {
			left, _ := filepath.Glob(filepath.Join(n.dir, "*", "troupe-job*"))
			return len(left) == 0
		})
	}
}

// run runs a job that should succeed.
func (u *user) run(program string, args ...string) *client.Result {
	u.Helper()
	result := new(client.Result)
	check(u.T, json.Unmarshal([]byte(u.start(program, append(args, "--json")...).expect(0)), result))
	return result
}

func (u *user) status(id string) (status client.Status) {
	u.Helper()
	check(u.T, json.Unmarshal([]byte(u.start("troupe", "job", "status", id, "--json").expect(0)), &status))
	return status
}

// wantWorking runs a small job with a shuffle.
func (u *user) wantWorking() {
	u.Helper()
	dir := u.TempDir()
	check(u.T, os.WriteFile(dir+"/in", []byte(strings.Repeat("a\n", 30)), 0o600))
	result := u.run("examples", "wordcount", dir+"/in", dir+"/out", "--reducers=3", "-Dmapreduce.job.maps=3")
	equal(u.T, fmt.Sprint(result.Counter("Map-Reduce Framework", "Map input records"), result.Counter("Map-Reduce Framework", "Reduce output records")), "30 1")
}
