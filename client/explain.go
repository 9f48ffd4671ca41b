package client

import (
	"context"
	"slices"

	"github.com/troupe-mr/troupe/internal/submit"
	"github.com/troupe-mr/troupe/messages"
)

// An Explanation is a job as it would be run.
type Explanation struct {
	Name   string      `json:"name"`
	Slots  int         `json:"slots"`
	Stages []StagePlan `json:"stages"`
	Advice []Advice    `json:"advice,omitempty"`
}

// A StagePlan says what a stage reads and writes.
type StagePlan struct {
	Name  string `json:"name"`
	Tasks int    `json:"tasks"`
	// Inputs holds paths as they were given.
	Inputs []string `json:"inputs,omitempty"`
	// From holds the stages whose records are shuffled to it. Ranges says that its tasks get ranges of keys.
	From   []string `json:"from,omitempty"`
	Ranges bool     `json:"ranges,omitempty"`
	// SampledBy holds the stages that must first find the ranges to which it sends its records.
	SampledBy []string `json:"sampled_by,omitempty"`
	Outputs   []string `json:"outputs,omitempty"`
	// Splits holds the sections that each of its tasks reads.
	Splits [][]Section `json:"splits,omitempty"`
}

// A Section stands for the records that start in bytes [Start, End) of a file.
type Section struct {
	Path  string `json:"path"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
}

// Explain lists a job's inputs and lays it out. It runs nothing, and does not look at the outputs.
func (c *Client) Explain(ctx context.Context, request Request) (*Explanation, error) {
	cluster, err := ask[*messages.ClusterInfo](ctx, c, &messages.DescribeCluster{})
	if err != nil {
		return nil, err
	}
	job, err := c.describe(request, cluster)
	if err != nil {
		return nil, err
	}
	fixed, err := submit.LayOut(ctx, job, cluster)
	if err != nil {
		return nil, err
	}
	e, splits := &Explanation{job.Plan.GetName(), cluster.Slots(), stagesOf(job.Plan), adviceOf(job.Plan.GetAdvice())}, fixed.Splits
	for i, stage := range job.Plan.GetStages() {
		for ; !stage.ReadsShuffle() && len(e.Stages[i].Splits) < e.Stages[i].Tasks; splits = splits[1:] {
			sections := []Section{}
			for _, s := range splits[0].GetSections() {
				sections = append(sections, Section{s.GetPath(), s.GetStart(), s.GetEnd()})
			}
			e.Stages[i].Splits = append(e.Stages[i].Splits, sections)
		}
	}
	return e, nil
}

// Stages returns the job's graph, without its splits.
func (i *Inspection) Stages() []StagePlan { return stagesOf(i.Plan) }

func stagesOf(plan *messages.Plan) (stages []StagePlan) {
	named := func(indexes []int) (names []string) {
		for _, i := range indexes {
			names = append(names, plan.GetStages()[i].GetName())
		}
		return names
	}
	for _, stage := range plan.GetStages() {
		s := StagePlan{
			Name: stage.GetName(), Tasks: int(stage.GetTasks()), Inputs: stage.GetInput().GetPatterns(), From: named(plan.Producers(stage)),
			Ranges: stage.ReadsShuffle() && plan.GetShuffles()[stage.GetShuffle()].GetTotalOrder(), SampledBy: named(plan.Samplers(stage)),
		}
		for _, target := range stage.Targets(messages.Sink_KIND_OUTPUT) {
			s.Outputs = slices.Compact(append(s.Outputs, plan.GetOutputs()[target].GetPath()))
		}
		stages = append(stages, s)
	}
	return stages
}
