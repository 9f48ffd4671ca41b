// Package messages holds all that Troupe's actors say to each other or store.
//
// A message is never changed once it has been sent: within one process, sender
// and receiver share it.
package messages

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// RejectsSink is the id of the sink that keeps a map stage's bad records.
const RejectsSink = -1

// AttemptKey tells apart the attempts of one job, and can be used as a map key.
type AttemptKey struct{ Term, Stage, Task, Number int32 }

// Key returns the comparable form of the id.
func (a *AttemptID) Key() AttemptKey {
	return AttemptKey{a.GetTerm(), a.GetStage(), a.GetTask(), a.GetNumber()}
}

// Name returns the id as it stands in file names and logs.
func (a *AttemptID) Name() string {
	return fmt.Sprintf("attempt_e%dt%d_s%d_%06d_%d", a.GetEpoch(), a.GetTerm(), a.GetStage(), a.GetTask(), a.GetNumber())
}

// Word returns a value of an enum as people see it: STATE_RUNNING is "running".
func Word(value protoreflect.Enum) string {
	_, word, _ := strings.Cut(fmt.Sprint(value), "_")
	return strings.ToLower(word)
}

// ShortID returns the random end of a job's id, which is enough to tell it by.
func ShortID(job string) string { return job[strings.LastIndexByte(job, '_')+1:] }

// Label returns the id as people see and type it: the job's short id, the stage, the task and the attempt's number.
func (a *AttemptID) Label(job string) string {
	return fmt.Sprintf("%s.%d.%d.%d", ShortID(job), a.GetStage(), a.GetTask(), a.GetNumber())
}

// Digest stands for a producer and what it wrote. The sum over a shuffle names its generation.
func (o *MapOutput) Digest() uint64 {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], o.GetFingerprint())
	return xxh3.HashSeed(b[:], uint64(o.GetProducer()))
}

// TrackerName names one start of a node. Of one node's names, the later sorts last.
func TrackerName(node string, incarnation int64) string {
	return fmt.Sprintf("%s#%016x", node, incarnation)
}

// NodeOf returns the node of a tracker.
func NodeOf(tracker string) string {
	node, _, _ := strings.Cut(tracker, "#")
	return node
}

// Ended reports whether the attempt has given up its slot.
func (s *AttemptStatus) Ended() bool { return s.GetState() >= AttemptStatus_STATE_SUCCEEDED }

// Ended reports whether the status is the job's last.
func (s *JobStatus) Ended() bool { return s.GetState() >= JobStatus_STATE_SUCCEEDED }

// ReadsShuffle reports whether the stage's tasks are reduce tasks.
func (s *Stage) ReadsShuffle() bool { return s.GetInput() == nil }

// Samples reports whether the stage only samples keys.
func (s *Stage) Samples() bool { return s.GetSinks()[0].GetKind() == Sink_KIND_SAMPLE }

// Targets returns the targets of the stage's sinks of one kind, with repeats.
func (s *Stage) Targets(kind Sink_Kind) []int32 {
	var targets []int32
	for _, sink := range s.GetSinks() {
		if sink.GetKind() == kind {
			targets = append(targets, sink.GetTarget())
		}
	}
	return targets
}

// Producers returns the indexes of the stages whose records a stage reads.
func (p *Plan) Producers(stage *Stage) []int {
	if !stage.ReadsShuffle() {
		return nil
	}
	return p.stagesWith(Sink_KIND_SHUFFLE, []int32{stage.GetShuffle()})
}

// Samplers returns the indexes of the stages whose samples a stage needs to partition its records.
func (p *Plan) Samplers(stage *Stage) []int {
	return p.stagesWith(Sink_KIND_SAMPLE, stage.Targets(Sink_KIND_SHUFFLE))
}

func (p *Plan) stagesWith(kind Sink_Kind, targets []int32) (indexes []int) {
	for i, stage := range p.GetStages() {
		if slices.ContainsFunc(stage.Targets(kind), func(t int32) bool { return slices.Contains(targets, t) }) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Slots returns how many tasks the cluster can run at once.
func (c *ClusterInfo) Slots() (slots int) {
	for _, node := range c.GetNodes() {
		slots += int(node.GetSlots())
	}
	return slots
}
