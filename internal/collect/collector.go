// Package collect is the map side of a shuffle: it buffers records, sorts, combines
// and spills them in the background, and leaves one indexed file.
//
// Each spill is a run of that file. Reducers merge a few runs as cheaply as one, so
// the runs are merged here only if there are too many, or a combiner would shrink them.
package collect

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/troupe-mr/troupe/internal/background"
	"github.com/troupe-mr/troupe/internal/merge"
	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/internal/sortbuf"
)

// A Combiner reads sorted records and emits fewer, in the same order.
type Combiner func(in run.Iterator, emit func(key, value []byte)) error

// Config describes a Collector.
type Config struct {
	Partitions int
	// BufferBytes is for two halves: one fills while the other spills.
	BufferBytes int
	// Merger also gives the memory, the compression and the directory for files.
	Merger *merge.Merger
	// Combine may be nil. It is called from one goroutine at a time.
	Combine            Combiner
	MinSpillsToCombine int
}

// A Collector takes one task's records for one shuffle.
type Collector struct {
	config       Config
	active, idle *sortbuf.Buffer
	blocks       [][]byte
	spilling     background.Step // of idle
	file         *runFile

	// Records counts those added, and Spilled those written; the latter is complete after Finish.
	Records, Spilled int64
}

// New starts a collector. The caller must close it.
func New(config Config) (*Collector, error) {
	c := &Collector{config: config}
	var err error
	if c.file, err = c.newRunFile(); err != nil {
		return nil, err
	}
	c.active = c.newBuffer()
	return c, nil
}

func (c *Collector) alloc(n int) []byte {
	c.blocks = append(c.blocks, c.config.Merger.Memory.Alloc(n))
	return c.blocks[len(c.blocks)-1]
}

func (c *Collector) newBuffer() *sortbuf.Buffer {
	return sortbuf.New(c.alloc(min(c.config.BufferBytes/2, sortbuf.MaxBytes)), c.config.Partitions)
}

// DropCombiner is for records that the combiner cannot read. It must come before the first Add.
func (c *Collector) DropCombiner() { c.config.Combine = nil }

// Add copies a record in.
func (c *Collector) Add(partition int, key, value []byte) error {
	c.Records++
	if c.active.Add(partition, key, value) {
		return nil
	}
	return c.spillAndAdd(partition, key, value)
}

func (c *Collector) spillAndAdd(partition int, key, value []byte) error {
	if err := c.spilling.Wait(); err != nil {
		return err
	}
	if c.active.Len() > 0 {
		if c.idle == nil {
			c.idle = c.newBuffer()
		}
		c.active, c.idle = c.idle, c.active
		full := c.idle
		c.spilling.Start(func() error { return c.spill(full) })
	}
	if c.active.Add(partition, key, value) {
		return nil
	}
	// A record larger than the buffer is a run of its own, after those before it.
	c.spilling.Start(func() error {
		return c.writeRun(func(p int) error {
			if p == partition {
				c.file.Append(key, value)
			}
			return nil
		})
	})
	return c.spilling.Wait()
}

func (c *Collector) spill(buffer *sortbuf.Buffer) error {
	defer buffer.Reset()
	buffer.Sort()
	return c.writeRun(func(partition int) error {
		cursor, w := buffer.Partition(partition), c.file.Writer
		if c.config.Combine != nil {
			return c.config.Combine(cursor, w.Append)
		}
		for key, value, ok := cursor.Next(); ok; key, value, ok = cursor.Next() {
			w.Append(key, value)
		}
		return nil
	})
}

func (c *Collector) writeRun(writeSegment func(partition int) error) error {
	for partition := range c.config.Partitions {
		if err := cmp.Or(writeSegment(partition), c.file.EndSegment()); err != nil {
			return err
		}
	}
	for partition := range c.config.Partitions {
		c.Spilled += c.file.Extent(c.file.Runs()-1, partition).Records
	}
	return nil
}

func (c *Collector) spillRest() error {
	err := c.spilling.Wait()
	if err == nil && c.active.Len() > 0 {
		err = c.spill(c.active)
	}
	if err == nil {
		err = c.file.Close()
	}
	c.freeBlocks()
	return err
}

// Finish writes what is left, moves the file to path, and returns its size.
func (c *Collector) Finish(ctx context.Context, path string) (sizeBytes int64, err error) {
	if err := c.spillRest(); err != nil {
		return 0, err
	}
	runs := c.file.Runs()
	combiningPays := c.config.Combine != nil && runs >= max(c.config.MinSpillsToCombine, 2) && c.Spilled <= c.Records/2
	if runs > c.config.Merger.Factor || combiningPays {
		if err := c.mergeRuns(ctx); err != nil {
			return 0, err
		}
		if !combiningPays {
			c.config.Merger.RewrittenBytes.Add(c.file.Size())
		}
	}
	return c.file.Size(), os.Rename(c.file.os.Name(), path)
}

// Fingerprint stands for the file's content, after Finish.
func (c *Collector) Fingerprint() uint64 { return c.file.Fingerprint() }

// PartitionBytes returns the size of a partition, after Finish.
func (c *Collector) PartitionBytes(partition int) (sizeBytes int64) {
	for run := range c.file.Runs() {
		sizeBytes += c.file.Extent(run, partition).Size
	}
	return sizeBytes
}

// mergeRuns replaces the file with one of a single run.
func (c *Collector) mergeRuns(ctx context.Context) error {
	spills := c.file
	merged, err := c.newRunFile()
	if err != nil {
		return err
	}
	c.file = merged
	err = c.writeRun(func(partition int) error {
		return c.mergePartition(ctx, spills, partition)
	})
	return cmp.Or(err, merged.Close(), spills.os.Close(), os.Remove(spills.os.Name()))
}

// Sorted is Finish for a caller that reads the one partition back itself.
func (c *Collector) Sorted(ctx context.Context) (*merge.Stream, error) {
	if err := c.spillRest(); err != nil {
		return nil, err
	}
	defer os.Remove(c.file.os.Name()) // the stream has it open
	return c.open(ctx, c.file, 0)
}

func (c *Collector) open(ctx context.Context, file *runFile, partition int) (*merge.Stream, error) {
	var segments []merge.Segment
	for i := range file.Runs() {
		if extent := file.Extent(i, partition); extent.Records > 0 {
			segments = append(segments, merge.Segment{Extent: extent, Path: file.os.Name(), Origin: uint64(i)})
		}
	}
	segments, err := c.config.Merger.Narrow(ctx, segments)
	if err != nil {
		return nil, err
	}
	return c.config.Merger.Open(segments)
}

func (c *Collector) mergePartition(ctx context.Context, spills *runFile, partition int) (err error) {
	stream, err := c.open(ctx, spills, partition)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stream.Close()) }()
	if c.config.Combine != nil {
		return cmp.Or(c.config.Combine(stream, c.file.Append), ctx.Err())
	}
	for key, value, ok := stream.Next(); ok; key, value, ok = stream.Next() {
		c.file.Append(key, value)
	}
	return cmp.Or(stream.Err(), ctx.Err())
}

// Close waits for the spill under way, and gives back the memory.
func (c *Collector) Close() error {
	err := c.spilling.Wait()
	c.freeBlocks()
	return errors.Join(err, c.file.os.Close())
}

func (c *Collector) freeBlocks() {
	for _, block := range c.blocks {
		c.config.Merger.Memory.Free(block)
	}
	c.blocks = nil
}

type runFile struct {
	*run.Writer
	os *os.File
}

func (c *Collector) newRunFile() (*runFile, error) {
	file, err := os.CreateTemp(c.config.Merger.Dir, "spills-")
	if err != nil {
		return nil, err
	}
	return &runFile{run.NewWriter(file, c.alloc(run.WriterBytes), c.config.Partitions, c.config.Merger.Compression), file}, nil
}
