package task

import (
	"cmp"
	"math/bits"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/troupe-mr/troupe/internal/bucket"
	"github.com/troupe-mr/troupe/internal/collect"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/sample"
	"github.com/troupe-mr/troupe/internal/shuffle"
	"github.com/troupe-mr/troupe/messages"
)

// samplesPerPartition is how many keys, from all tasks of a stage together, place one boundary.
const samplesPerPartition = 128

// leastSampleBytes holds enough keys to cut ranges by, however small the buckets.
const leastSampleBytes = 64 << 10

// reportedPartitions is how many of its partitions a producer names, to have their reducers placed near it.
const reportedPartitions = 4

// Sink returns one of the stage's sinks, or nil if this stage does not feed it.
func (a *Attempt) Sink(id int32) *messages.Sink {
	for _, sink := range a.Stage.GetSinks() {
		if sink.GetId() == id {
			return sink
		}
	}
	return nil
}

// CountOutput counts records that the stage's function has emitted to a sink.
func (a *Attempt) CountOutput(records int64) {
	if a.Stage.ReadsShuffle() {
		a.Counters.Add(counters.ReduceOutputRecords, records)
	} else {
		a.Counters.Add(counters.MapOutputRecords, records)
	}
}

// ShuffleOptions are a program's say in a shuffle.
type ShuffleOptions struct {
	// Partition replaces the hash of the key.
	Partition func(key []byte, partitions int) (int, error)
	// Combine runs beside the stage's function, in another goroutine.
	Combine collect.Combiner
	// Fold sets memory aside for a table in front of the sort buffer.
	Fold bool
}

// A ShuffleWriter takes records for a shuffle, or in a sampling stage only looks at their keys.
type ShuffleWriter struct {
	// FoldBytes is the memory set aside for a fold table; zero says not to use one.
	FoldBytes int

	attempt        *Attempt
	partitions     int
	custom         func(key []byte, partitions int) (int, error)
	ranges         *sample.Ranges
	sampler        *sample.Sampler
	collector      *collect.Collector
	packer         *bucket.Packer // in front of the collector, in a large shuffle
	maxRecordBytes int
	// folded counts the records that a fold table has spared.
	written, folded, bytes int64
}

// WriteShuffle has feed fill a sink, and then leaves the map output where reducers find it.
func (a *Attempt) WriteShuffle(sink *messages.Sink, options ShuffleOptions, feed func(*ShuffleWriter) error) (err error) {
	target := a.Job.Plan.GetShuffles()[sink.GetTarget()]
	w := &ShuffleWriter{attempt: a, partitions: int(target.GetPartitions()), custom: options.Partition, maxRecordBytes: int(a.Job.Settings.MaxRecordBytes)}
	if sink.GetKind() == messages.Sink_KIND_SAMPLE {
		w.sampler = new(sample.Sampler)
		err := feed(w)
		a.sample = w.sampler.Sample(max(samplesPerPartition*w.partitions/int(a.Stage.GetTasks()), 16))
		return err
	}
	if target.GetTotalOrder() {
		w.ranges = sample.NewRanges(a.order.GetLaunch().GetBoundaries()[sink.GetTarget()])
	}
	if options.Fold {
		w.FoldBytes = a.budget.sinkBytes * 2 / 3
	}
	availableBytes := a.budget.sinkBytes - w.FoldBytes
	packing := bucket.PackerConfig{Shuffle: target, Ranges: a.keyRanges(sink.GetTarget()), Memory: a.Memory, Agree: func(proposal *messages.Buckets) (*messages.Buckets, error) {
		agreed, err := a.Job.AgreeOnBuckets(a.ctx, sink.GetTarget(), proposal)
		if err != nil {
			return nil, failure.At("the job's directory", err)
		}
		return agreed, nil
	}}
	if packing.Ranges > 0 {
		packing.SampleBytes = min(max(2*int(a.Job.Settings.BucketBytes), leastSampleBytes), availableBytes/4)
		availableBytes -= 2 * packing.SampleBytes
	}
	w.collector, err = collect.New(collect.Config{
		Partitions: w.partitions, BufferBytes: a.sortBytes(availableBytes), Merger: a.newMerger(availableBytes),
		Combine: options.Combine, MinSpillsToCombine: a.Job.Settings.MinSpillsToCombine,
	})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, w.collector.Close()) }()
	if packing.SampleBytes > 0 {
		w.packer = bucket.NewPacker(packing, w.collector)
	}
	if err := cmp.Or(feed(w), a.Err()); err != nil {
		return err
	}
	return w.finish(sink)
}

func (w *ShuffleWriter) finish(sink *messages.Sink) error {
	a := w.attempt
	path := shuffle.Path(a.order.GetLocalDir(), &messages.MapOutput{Shuffle: sink.GetTarget(), Attempt: a.ID, Sink: sink.GetId()})
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil && !os.IsExist(err) {
		return err
	}
	a.activity.enter(messages.Activity_Phase_KIND_MERGE)
	if w.packer != nil {
		if err := w.packer.Flush(); err != nil {
			return err
		}
	}
	sizeBytes, err := w.collector.Finish(a.ctx, path)
	a.summary.ShuffledBytes[sink.GetTarget()] += sizeBytes
	if err == nil {
		a.largest = append(a.largest, w.largestPartitions(sink.GetTarget())...)
		a.fingerprint = a.fingerprint*31 + w.collector.Fingerprint()
	}
	a.CountOutput(w.written + w.folded)
	a.Counters.Add(counters.MapOutputBytes, w.bytes)
	a.Counters.Add(counters.MapMaterializedBytes, sizeBytes)
	// The collector counts a pack as one record.
	a.Counters.Add(counters.SpilledRecords, w.collector.Spilled+w.written-w.collector.Records)
	return err
}

func (w *ShuffleWriter) largestPartitions(shuffle int32) []*messages.PartitionSize {
	sizes := make([]*messages.PartitionSize, w.partitions)
	for p := range sizes {
		sizes[p] = &messages.PartitionSize{Shuffle: shuffle, Partition: int32(p), Bytes: w.collector.PartitionBytes(p)}
	}
	slices.SortStableFunc(sizes, func(a, b *messages.PartitionSize) int { return cmp.Compare(b.GetBytes(), a.GetBytes()) })
	return sizes[:min(len(sizes), reportedPartitions)]
}

// Write adds a record, whose partition depends on the first groupBytes of its key.
func (w *ShuffleWriter) Write(key []byte, groupBytes int, value []byte) {
	if w.sampler != nil {
		w.sampler.Add(key[:groupBytes])
		return
	}
	size := len(key) + len(value)
	if size > w.maxRecordBytes {
		w.attempt.Fail(TooLarge(w.attempt.Job.Settings))
		return
	}
	w.attempt.Pulse.Beat()
	w.written++
	w.bytes += int64(size)
	var err error
	if partition := w.partition(key[:groupBytes]); w.packer != nil {
		err = w.packer.Add(partition, key, value)
	} else {
		err = w.collector.Add(partition, key, value)
	}
	if err != nil {
		// No record is to blame, and a function that emits in a loop must not go on.
		w.attempt.Abort(failure.At(InSpill, err))
	}
}

func (w *ShuffleWriter) partition(key []byte) int {
	switch {
	case w.custom != nil:
		partition, err := w.custom(key, w.partitions)
		if err != nil {
			w.attempt.Abort(err)
		}
		return partition
	case w.partitions == 1:
		return 0
	case w.ranges != nil:
		return w.ranges.Partition(key)
	default:
		partition, _ := bits.Mul64(xxh3.Hash(key), uint64(w.partitions))
		return int(partition)
	}
}

// Folded counts records that a fold table took and gave, as a combiner's.
func (w *ShuffleWriter) Folded(added, emitted int64) {
	w.folded += added - emitted
	w.attempt.Counters.Add(counters.CombineInputRecords, added)
	w.attempt.Counters.Add(counters.CombineOutputRecords, emitted)
}
