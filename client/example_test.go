package client_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/client"
)

// An actor of your own system spawns a JobClient, and hears from it as from any child.
// Here obey is a job from mr.Define, which main has passed to mr.Serve.
func ExampleClient_Props() {
	dir, err := os.MkdirTemp("", "example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	jobs, err := client.Open(context.Background(), client.Options{Local: true, Home: filepath.Join(dir, "home")}) // or Cluster: "consul://…"
	if err != nil {
		log.Panic(err)
	}
	defer jobs.Close()

	done := make(chan struct{})
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
	system.Root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
		switch m := c.Message().(type) {
		case *actor.Started:
			c.Spawn(jobs.Props(client.Request{Job: obey, Args: []string{"example_test.go", filepath.Join(dir, "out")}}))
		case client.Status:
			if m.State != client.Running {
				fmt.Println(m.Name, m.State)
			}
		case client.Ended:
			fmt.Println("error:", m.Err)
		case *actor.Terminated:
			close(done)
		}
	}))
	<-done
	// Output:
	// Obey succeeded
	// error: <nil>
}
