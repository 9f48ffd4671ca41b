package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupe-mr/troupe/actors/faults"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/cluster/gate"
	"github.com/troupe-mr/troupe/messages"
)

// pollInterval is far shorter than a node holds a new actor for.
const pollInterval = 10 * time.Millisecond

// An Actor is a living actor of a node, of one of its task processes, or of this client.
type Actor struct {
	// Path starts with the node's name, and names each supervisor on the way.
	Path string `json:"path"`
	Kind string `json:"kind"`
	// Process is its id, or zero for a task process that does not answer.
	Process int `json:"process"`
	// Restarts counts the actors that have failed in its place. For a task, it is the attempt's number.
	Restarts int `json:"restarts"`

	site, id string
}

// ActorKinds returns the kinds of actor.
func ActorKinds() (kinds []string) {
	for _, kind := range supervise.Kinds {
		kinds = append(kinds, string(kind))
	}
	return kinds
}

// ParseActorKind takes any letter case, and the start of a name if no other kind shares it.
func ParseActorKind(name string) (string, error) {
	var near []string
	for _, kind := range ActorKinds() {
		if strings.EqualFold(kind, name) {
			return kind, nil
		} else if strings.HasPrefix(strings.ToLower(kind), strings.ToLower(name)) {
			near = append(near, kind)
		}
	}
	if len(near) > 1 {
		return "", fmt.Errorf("%q could mean %s; give more of the name", name, strings.Join(near, " or "))
	} else if len(near) == 0 {
		return "", fmt.Errorf("%q is not a kind of actor; want one of %s", name, strings.Join(ActorKinds(), ", "))
	}
	return near[0], nil
}

// Actors lists the living actors, in order of path. If some nodes do not answer, it returns the others' and an error.
func (c *Client) Actors(ctx context.Context) ([]Actor, error) {
	hand := c.newStagehand()
	defer hand.close()
	if err := hand.findNodes(ctx); err != nil {
		return nil, err
	}
	actors, _, err := hand.survey(ctx, &messages.Survey{})
	return actors, err
}

// KillActor kills the actor at a path, or any one of a kind. With next set it waits until there is one of the kind.
// The nodes of a cluster must have been started with --allow-faults.
func (c *Client) KillActor(ctx context.Context, target string, next bool) (Actor, error) {
	kind, err := ParseActorKind(target)
	if isPath := strings.Contains(target, "/"); err != nil && !isPath {
		return Actor{}, fmt.Errorf("%w, or a path from troupe actor ls", err)
	} else if isPath && next {
		return Actor{}, errors.New("only a kind can be waited for, not a path")
	}
	hand, err := c.hire(ctx)
	if err != nil {
		return Actor{}, err
	}
	defer hand.close()
	random, matches := rand.New(rand.NewPCG(rand.Uint64(), 0)), func(a Actor) bool { return a.Path == target || a.Kind == kind }
	if next {
		return hand.ambush(ctx, kind, random)
	}
	return hand.strike(ctx, "", matches, random)
}

// A stagehand reaches the actors of every node, and of its client.
type stagehand struct {
	client   *Client
	surveyor gate.Surveyor
	// nodes holds addresses by name. It is empty for an embedded client.
	nodes   map[string]string
	foundAt time.Time
	// job, if set, limits it on a cluster to that job's actors.
	job string
}

const (
	ownSite    = ""
	nodePrefix = "node/"
)

func (c *Client) newStagehand() *stagehand {
	return &stagehand{client: c, surveyor: gate.NewSurveyor(c.tls)}
}

func (s *stagehand) close() { s.surveyor.Close() }

// hire returns a stagehand that some node obeys.
func (c *Client) hire(ctx context.Context) (*stagehand, error) {
	hand := c.newStagehand()
	err := hand.findNodes(ctx)
	if err == nil {
		if _, answers, surveyErr := hand.survey(ctx, &messages.Survey{Release: true}); answers > 1 || c.Embedded() {
			return hand, nil
		} else if err = surveyErr; errors.Is(err, ErrNoFaults) {
			err = fmt.Errorf("the cluster %w", ErrNoFaults)
		}
	}
	hand.close()
	return nil, err
}

func (s *stagehand) findNodes(ctx context.Context) error {
	if s.foundAt = time.Now(); s.client.Embedded() {
		return nil
	}
	nodes, err := s.client.Nodes(ctx)
	if err == nil {
		s.nodes = map[string]string{}
	}
	for _, node := range nodes {
		s.nodes[node.Name] = node.Address
	}
	return err
}

func (s *stagehand) ask(ctx context.Context, site string, survey *messages.Survey) (*messages.ActorList, error) {
	if site == ownSite {
		return faults.Gather(ctx, s.client.system, survey)
	}
	return s.surveyor.Survey(ctx, s.nodes[site], survey)
}

func (s *stagehand) survey(ctx context.Context, survey *messages.Survey) (actors []Actor, answers int, err error) {
	sites := append(slices.Sorted(maps.Keys(s.nodes)), ownSite)
	lists, errs := make([]*messages.ActorList, len(sites)), make([]error, len(sites))
	var asking sync.WaitGroup
	for i, site := range sites {
		asking.Go(func() { lists[i], errs[i] = s.ask(ctx, site, survey) })
	}
	asking.Wait()
	for i, site := range sites {
		if errs[i] == nil {
			answers++
		}
		for _, a := range lists[i].GetActors() {
			path := a.GetPath()
			if rest, ok := strings.CutPrefix(path, nodePrefix); ok {
				path = cmp.Or(site, embeddedNode) + "/" + rest
			}
			if site == ownSite || strings.Contains(path, s.job) {
				actors = append(actors, Actor{path, a.GetKind(), int(a.GetProcess()), int(a.GetRestarts()), site, a.GetPath()})
			}
		}
	}
	slices.SortFunc(actors, func(a, b Actor) int { return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/")) })
	return actors, answers, errors.Join(errs...)
}

// strike kills one of the actors that match. It holds new ones of a kind, if that is set, for the next strike.
func (s *stagehand) strike(ctx context.Context, hold string, matches func(Actor) bool, random *rand.Rand) (Actor, error) {
	survey := &messages.Survey{Hold: hold}
	if !s.client.Embedded() {
		survey.Job = s.job
	}
	actors, _, _ := s.survey(ctx, survey)
	actors = slices.DeleteFunc(actors, func(a Actor) bool { return !matches(a) })
	random.Shuffle(len(actors), func(i, j int) { actors[i], actors[j] = actors[j], actors[i] })
	failure := ErrNoSuchActor
	for _, victim := range actors {
		// A kill that has been sent must be reported.
		list, err := s.ask(context.WithoutCancel(ctx), victim.site, &messages.Survey{Kill: victim.id})
		if list.GetKilled() {
			return victim, nil
		}
		failure = cmp.Or(err, failure)
	}
	return Actor{}, failure
}

// ambush kills the first actor of a kind that it finds before ctx ends.
func (s *stagehand) ambush(ctx context.Context, kind string, random *rand.Rand) (Actor, error) {
	defer s.survey(context.WithoutCancel(ctx), &messages.Survey{Release: true}) //nolint:errcheck // A hold ends by itself.
	for {
		victim, err := s.strike(ctx, kind, func(a Actor) bool { return a.Kind == kind }, random)
		if err == nil {
			return victim, nil
		}
		if !sleep(ctx, pollInterval) {
			return Actor{}, ctx.Err()
		}
	}
}

func sleep(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
