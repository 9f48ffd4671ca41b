package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/troupe-mr/troupe/internal/compression"
	"github.com/troupe-mr/troupe/internal/run"
)

// MaxPartitions is the most reducers that a shuffle may have.
const MaxPartitions = 50_000

// Settings holds the checked value of each setting in the table below.
type Settings struct {
	JobName  string
	LocalDir string
	Cluster  string
	Priority int

	Maps, Reduces                int
	MinSplitBytes, MaxSplitBytes int64
	Recursive, IgnoreNested      bool
	Delimiter                    string
	RefuseWideText               bool
	MaxRecordBytes               int64

	SortMiB            float64
	BucketBytes        int64
	SortFactor         int
	MinSpillsToCombine int
	CompressShuffle    bool
	ShuffleCodec       run.Compression

	ShuffleBufferShare, MemoryCopyShare, MergeShare float64
	MergeThreshold, ParallelCopies                  int
	ReadTimeoutMillis                               int
	SlowStartShare                                  float64
	MaxMapAttempts, MaxReduceAttempts               int

	TaskTimeoutMillis, MaxFailuresPerTracker int
	SpeculateMaps, SpeculateReduces          bool
	MaxBadRecords                            int

	Separator      string
	CompressOutput bool
	OutputCodec    *compression.Codec

	Profile, Scribble, FailFirstAttempt bool

	Formats
	Streaming
	Tables
}

// The names that other packages set.
const (
	Maps              = "mapreduce.job.maps"
	Reduces           = "mapreduce.job.reduces"
	MaxSplitSize      = "mapreduce.input.fileinputformat.split.maxsize"
	SortMB            = "mapreduce.task.io.sort.mb"
	MaxRecordSize     = "troupe.record.max.size"
	RefuseWideText    = "troupe.input.refuse.utf16"
	TaskTimeout       = "mapreduce.task.timeout"
	MaxBadRecords     = "troupe.bad.records.max"
	outputCodec       = "mapreduce.output.fileoutputformat.compress.codec"
	recursive         = "mapreduce.input.fileinputformat.input.dir.recursive"
	Profile           = "troupe.task.profile"
	MaxMapAttempts    = "mapreduce.map.maxattempts"
	MaxReduceAttempts = "mapreduce.reduce.maxattempts"
	Scribble          = "troupe.test.scribble"
	FailFirstAttempt  = "troupe.test.fail.first.attempt"
)

type setting struct {
	name, old string
	// initial is the default. If it is empty the field stays zero, and Troupe chooses.
	initial string
	meaning string
	parse   parser
}

var table = slices.Concat(engineTable, formatTable, streamingTable, warehouseTable)

var engineTable = []setting{
	{"mapreduce.job.name", "mapred.job.name", "", "The job's label. By default, the name of its definition.",
		field(text, func(s *Settings) *string { return &s.JobName })},
	{"troupe.cluster", "", "", "Where to submit, as `--cluster`.",
		field(text, func(s *Settings) *string { return &s.Cluster })},
	{"mapreduce.job.priority", "mapred.job.priority", "NORMAL", "`VERY_LOW`, `LOW`, `NORMAL`, `HIGH` or `VERY_HIGH`. Each step doubles a job's share among its user's jobs; under FIFO, a higher one goes first.",
		field(priority, func(s *Settings) *int { return &s.Priority })},
	{"mapreduce.cluster.local.dir", "mapred.local.dir", "", "Scratch space of an embedded run, as `--dir`.",
		field(text, func(s *Settings) *string { return &s.LocalDir })},
	{Maps, "mapred.map.tasks", "", "About how many map tasks read each input. By default a multiple of the slots, of at most 1 GiB each.",
		field(integer(0, 1_000_000), func(s *Settings) *int { return &s.Maps })},
	{Reduces, "mapred.reduce.tasks", "", "Reduce tasks of each shuffle, as `--reducers`. By default a multiple of the slots, of at most 1 GiB of input each. A streaming job has one by default, and may have none.",
		field(integer(0, MaxPartitions), func(s *Settings) *int { return &s.Reduces })},
	{"mapreduce.input.fileinputformat.split.minsize", "mapred.min.split.size", "", "The least size of a split.",
		field(size(0, math.MaxInt64), func(s *Settings) *int64 { return &s.MinSplitBytes })},
	{MaxSplitSize, "mapred.max.split.size", "", "The greatest size of a split. Streaming heeds it only for the Combine formats.",
		field(size(1, math.MaxInt64), func(s *Settings) *int64 { return &s.MaxSplitBytes })},
	{recursive, "mapred.input.dir.recursive", "true", "Read nested directories. If false, one is an error.",
		field(boolean, func(s *Settings) *bool { return &s.Recursive })},
	{"mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs", "", "false", "Pass over nested directories, unless the setting above is given as true.",
		field(boolean, func(s *Settings) *bool { return &s.IgnoreNested })},
	{"textinputformat.record.delimiter", "", "", "The bytes that end a line, in place of LF, CRLF and CR.",
		field(text, func(s *Settings) *string { return &s.Delimiter })},
	{RefuseWideText, "", "true", "Refuse text input that is UTF-16 or UTF-32 with a byte-order mark.",
		field(boolean, func(s *Settings) *bool { return &s.RefuseWideText })},
	{MaxRecordSize, "", "64M", "The largest record. A larger one fails the job at once.",
		field(size(1, 1<<30), func(s *Settings) *int64 { return &s.MaxRecordBytes })},
	{SortMB, "io.sort.mb", "", "MiB of sort buffer, capped by the slot's memory. One half spills while the other fills. By default it grows with the input.",
		field(number(0.0001, 1<<20), func(s *Settings) *float64 { return &s.SortMiB })},
	{"troupe.shuffle.bucket.size", "", "2M", "How many bytes of input make one bucket, which a reducer sorts at a time, in a shuffle of 16 to 16,384 such buckets, at most 4,096 reducers and no `Combine`; `Fold` may be packed. With 0, maps always sort.",
		field(size(0, 1<<30), func(s *Settings) *int64 { return &s.BucketBytes })},
	{"mapreduce.task.io.sort.factor", "io.sort.factor", "256", "The most segments on disk that one merge reads.",
		field(integer(2, 1000), func(s *Settings) *int { return &s.SortFactor })},
	{"mapreduce.map.combine.minspills", "min.num.spills.for.combine", "3", "Spills after which a map merges them and combines again, if combining has halved its records.",
		field(integer(1, math.MaxInt32), func(s *Settings) *int { return &s.MinSpillsToCombine })},
	{"mapreduce.map.output.compress", "mapred.compress.map.output", "false", "Compress shuffle files.",
		field(boolean, func(s *Settings) *bool { return &s.CompressShuffle })},
	{"mapreduce.map.output.compress.codec", "mapred.map.output.compression.codec", "snappy", "`snappy` or `zstd`. Hadoop's class names choose the nearer of the two.",
		field(shuffleCodec, func(s *Settings) *run.Compression { return &s.ShuffleCodec })},
	{"mapreduce.reduce.shuffle.input.buffer.percent", "mapred.job.shuffle.input.buffer.percent", "0.70", "The share of a reducer's memory that holds copied map outputs.",
		field(number(0, 0.9), func(s *Settings) *float64 { return &s.ShuffleBufferShare })},
	{"mapreduce.reduce.shuffle.memory.limit.percent", "", "0.25", "A map output above this share of that buffer is not copied into it.",
		field(number(0, 1), func(s *Settings) *float64 { return &s.MemoryCopyShare })},
	{"mapreduce.reduce.shuffle.merge.percent", "mapred.job.shuffle.merge.percent", "0.66", "The fill of that buffer that starts an in-memory merge.",
		field(number(0, 1), func(s *Settings) *float64 { return &s.MergeShare })},
	{"mapreduce.reduce.merge.inmem.threshold", "mapred.inmem.merge.threshold", "1000", "The number of segments in that buffer that starts one. 0 sets no limit.",
		field(integer(0, math.MaxInt32), func(s *Settings) *int { return &s.MergeThreshold })},
	{"mapreduce.reduce.shuffle.parallelcopies", "mapred.reduce.parallel.copies", "5", "Copiers that live at once in a reducer.",
		field(integer(1, 256), func(s *Settings) *int { return &s.ParallelCopies })},
	{"mapreduce.reduce.shuffle.read.timeout", "mapred.shuffle.read.timeout", "60000", "Milliseconds of silence from a node after which a copier gives up, and the map is run again.",
		field(integer(1, math.MaxInt32), func(s *Settings) *int { return &s.ReadTimeoutMillis })},
	{"mapreduce.job.reduce.slowstart.completedmaps", "mapred.reduce.slowstart.completed.maps", "0.05", "The share of its producers that finish before a reducer starts. It also waits until none of them needs a slot.",
		field(number(0, 1), func(s *Settings) *float64 { return &s.SlowStartShare })},
	{MaxMapAttempts, "mapred.map.max.attempts", "4", "Failed attempts of one map task that fail the job.",
		field(integer(1, 1000), func(s *Settings) *int { return &s.MaxMapAttempts })},
	{MaxReduceAttempts, "mapred.reduce.max.attempts", "4", "Failed attempts of one reduce task that fail the job.",
		field(integer(1, 1000), func(s *Settings) *int { return &s.MaxReduceAttempts })},
	{TaskTimeout, "mapred.task.timeout", "600000", "Milliseconds without progress after which an attempt fails. 0 sets no limit.",
		field(integer(0, math.MaxInt), func(s *Settings) *int { return &s.TaskTimeoutMillis })},
	{"mapreduce.map.speculative", "mapred.map.tasks.speculative.execution", "true", "Run a second attempt of a map that straggles, on another node.",
		field(boolean, func(s *Settings) *bool { return &s.SpeculateMaps })},
	{"mapreduce.reduce.speculative", "mapred.reduce.tasks.speculative.execution", "true", "The same for a reducer.",
		field(boolean, func(s *Settings) *bool { return &s.SpeculateReduces })},
	{"mapreduce.job.maxtaskfailures.per.tracker", "mapred.max.tracker.failures", "3", "Failed tasks and unreadable map outputs after which the job benches a node.",
		field(integer(1, math.MaxInt32), func(s *Settings) *int { return &s.MaxFailuresPerTracker })},
	{MaxBadRecords, "", "0", "Input records that the job may reject, as `--max-bad-records`.",
		field(integer(0, math.MaxInt), func(s *Settings) *int { return &s.MaxBadRecords })},
	{Profile, "", "false", "Have each attempt store a CPU profile in the job's directory. `--profile` sets it, and collects them.",
		field(boolean, func(s *Settings) *bool { return &s.Profile })},
	{"mapreduce.output.textoutputformat.separator", "mapred.textoutputformat.separator", "\t", "What stands between the columns of text output.",
		field(text, func(s *Settings) *string { return &s.Separator })},
	{"mapreduce.output.fileoutputformat.compress", "mapred.output.compress", "false", "Compress the output.",
		field(boolean, func(s *Settings) *bool { return &s.CompressOutput })},
	{outputCodec, "mapred.output.compression.codec", "deflate", "`gzip`, `zstd`, `deflate`, `bzip2`, `snappy` or `lz4`, or Hadoop's class name for one.",
		field(compression.Named, func(s *Settings) **compression.Codec { return &s.OutputCodec })},
	{Scribble, "", "false", "Overwrite each borrowed record after use, to expose code that keeps it.",
		field(boolean, func(s *Settings) *bool { return &s.Scribble })},
	{FailFirstAttempt, "", "false", "Fail the first attempt of each stage's first task, after it has done its work.",
		field(boolean, func(s *Settings) *bool { return &s.FailFirstAttempt })},
}

// Canonical returns the current name of a setting, and any other name unchanged.
func Canonical(name string) string {
	for _, s := range table {
		if s.old == name && name != "" {
			return s.name
		}
	}
	return name
}

// OldName returns the old name of a setting, or "".
func OldName(name string) string {
	for _, s := range table {
		if s.name == name {
			return s.old
		}
	}
	return ""
}

// Settings checks the properties and returns their values.
func (p Properties) Settings() (*Settings, error) {
	var errs []error
	settings := new(Settings)
	for _, s := range table {
		value := p[s.name]
		if value == "" {
			value = s.initial
		}
		if value == "" {
			continue
		}
		// Site files name codecs that their jobs never use.
		if err := s.parse(settings, value); err != nil && (s.name != outputCodec || settings.CompressOutput) {
			errs = append(errs, fmt.Errorf("setting %s is %q: %w", s.title(), value, err))
		}
	}
	settings.IgnoreNested = settings.IgnoreNested && (p[recursive] == "" || !settings.Recursive)
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if !strings.HasPrefix(name, "troupe.") {
			continue
		}
		if meant, _ := closest(name); meant != name {
			errs = append(errs, fmt.Errorf("there is no setting %s; did you mean %s?", name, meant))
		}
	}
	return settings, errors.Join(errs...)
}

func (s setting) title() string {
	if s.old == "" {
		return s.name
	}
	return fmt.Sprintf("%s (%s)", s.name, s.old)
}

// ShuffleCompression returns how the blocks of shuffle files are compressed.
func (s *Settings) ShuffleCompression() run.Compression {
	if s.CompressShuffle {
		return s.ShuffleCodec
	}
	return run.Plain
}

// Markdown returns the tables of settings for the manual.
func Markdown() string {
	return markdown(slices.Concat(engineTable, formatTable)) + "\n## Streaming only\n\n" + markdown(streamingTable)
}

func markdown(table []setting) string {
	var b strings.Builder
	b.WriteString("| Name, and old name | Default | Meaning |\n|---|---|---|\n")
	for _, s := range table {
		names := "`" + s.name + "`"
		if s.old != "" {
			names += "<br>`" + s.old + "`"
		}
		fmt.Fprintf(&b, "| %s | %s | %s |\n", names, strings.ReplaceAll(s.initial, "\t", "TAB"), s.meaning)
	}
	return b.String()
}
