// Package faults lists and kills the actors of a node, and of the task processes behind its links.
package faults

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/actors/taskrunner"
	"github.com/troupe-mr/troupe/messages"
)

const (
	// A task process that is frozen is listed without its actors after this long.
	answerTimeout = 2 * time.Second
	checkInterval = 10 * time.Millisecond
)

var inTaskProcess = []supervise.Kind{supervise.TaskProcess, supervise.MapTask, supervise.ReduceTask, supervise.CopierFetcher, supervise.Merger}

// Apply answers a survey for one actor system.
func Apply(system *supervise.System, survey *messages.Survey) *messages.ActorList {
	list := &messages.ActorList{Gatherer: survey.GetGatherer(), Killed: system.Kill(survey.GetKill())}
	switch kind := supervise.Kind(survey.GetHold()); {
	case survey.GetRelease():
		system.Release()
	case kind == supervise.TaskProcess: // held itself, it could not answer
		system.Hold(supervise.MapTask, survey.GetJob())
	case kind != "":
		system.Hold(kind, survey.GetJob())
	}
	for _, info := range system.Mortals() {
		list.Actors = append(list.Actors, &messages.ActorList_Actor{Path: info.PID.GetId(), Kind: string(info.Kind), Process: int32(os.Getpid()), Restarts: int32(info.Restarts)})
	}
	return list
}

// Gather answers a survey for a node's actor system and its task processes.
func Gather(ctx context.Context, system *supervise.System, survey *messages.Survey) (*messages.ActorList, error) {
	g := &gatherer{survey: proto.CloneOf(survey), list: Apply(system, survey), awaited: map[string]bool{}}
	if held := supervise.Kind(survey.GetHold()); held != "" && !slices.Contains(inTaskProcess, held) {
		return g.list, nil
	}
	root := system.Start("survey-"+system.ProcessRegistry.NextId(), g)
	defer context.AfterFunc(ctx, func() { _ = root.Stop() })()
	return g.list, root.Wait()
}

type gatherer struct {
	survey  *messages.Survey
	list    *messages.ActorList
	awaited map[string]bool // TaskRunners, by id
}

func (g *gatherer) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		g.survey.Gatherer = c.Self().GetId()
		for _, info := range c.System().Mortals() {
			if info.Kind == supervise.TaskRunner {
				g.awaited[info.PID.GetId()] = true
				c.Send(info.PID, g.survey)
			}
		}
		c.After(answerTimeout, func() { g.giveUp(c) })
		c.Every(checkInterval, func() { g.dropDead(c) })
	case *messages.ActorList:
		delete(g.awaited, c.Sender().GetId())
		g.list.Actors, g.list.Killed = append(g.list.Actors, m.GetActors()...), g.list.GetKilled() || m.GetKilled()
	}
	if len(g.awaited) == 0 {
		c.Exit(nil)
	}
}

func (g *gatherer) giveUp(c *supervise.Context) {
	for runner := range g.awaited {
		g.list.Actors = append(g.list.Actors, &messages.ActorList_Actor{Path: runner + "/" + taskrunner.ProcessID, Kind: string(supervise.TaskProcess)})
	}
	c.Exit(nil)
}

// dropDead waits one more turn, as a runner's last answer may be on its way.
func (g *gatherer) dropDead(c *supervise.Context) {
	living := c.System().Mortals()
	c.After(0, func() {
		maps.DeleteFunc(g.awaited, func(id string, _ bool) bool {
			return !slices.ContainsFunc(living, func(info supervise.Info) bool { return info.PID.GetId() == id })
		})
		if len(g.awaited) == 0 {
			c.Exit(nil)
		}
	})
}
