package bucket

import (
	"slices"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/collect"
	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/internal/sample"
	"github.com/troupe-mr/troupe/messages"
)

// A pack is large enough for what it costs to be spread thin, and small enough for all to stay in the cache.
const leastPackBytes, mostPackBytes = 64, 4096

// PackerConfig describes a Packer.
type PackerConfig struct {
	Shuffle *messages.Shuffle
	// Ranges comes from Count.
	Ranges int
	// Agree returns the proposal that stands for the shuffle, which is the first to have been made.
	Agree  func(*messages.Buckets) (*messages.Buckets, error)
	Memory *arena.Arena
	// SampleBytes is for the first records, and as much again for the packs, unless that leaves one less than 64 bytes.
	SampleBytes int
}

// Records are packed in batches, so that the searches of several overlap, and then their cache misses.
const (
	batchRecords = 128
	// sampledRecords is the first batch: several times as many keys as a sample keeps.
	sampledRecords = 1 << 15
)

// A Packer stands in front of a Collector.
type Packer struct {
	config    PackerConfig
	collector *collect.Collector

	// batch holds records end to end.
	batch  []byte
	places []place

	agreed bool
	ranges *sample.Ranges // nil if records go on as they are
	keys   [][]byte       // by range
	// A record's pack is number partition*stride + range.
	stride, packBytes int
	packs             []place
	block, large      []byte
}

// A place says where a record of the batch goes, or a pack, and where it ends.
type place struct {
	partition, keyRange uint16
	end                 uint32
}

// NewPacker returns a Packer, which must be flushed before its collector is finished.
func NewPacker(config PackerConfig, collector *collect.Collector) *Packer {
	return &Packer{config: config, collector: collector, batch: config.Memory.Alloc(config.SampleBytes)[:0], places: make([]place, 0, sampledRecords)}
}

// Add copies a record in.
func (p *Packer) Add(partition int, key, value []byte) error {
	if p.agreed && p.ranges == nil {
		return p.collector.Add(partition, key, value)
	}
	if len(p.places) == cap(p.places) || len(p.batch)+run.MaxHeaderBytes+len(key)+len(value) > cap(p.batch) {
		if err := p.passBatch(); err != nil {
			return err
		} else if p.ranges == nil {
			return p.collector.Add(partition, key, value)
		} else if run.MaxHeaderBytes+len(key)+len(value) > cap(p.batch) {
			return p.pack(place{partition: uint16(partition), keyRange: uint16(p.ranges.Partition(key))}, slices.Concat(key, value), len(key))
		}
	}
	p.batch = run.AppendRecord(p.batch, key, value)
	p.places = append(p.places, place{partition: uint16(partition), end: uint32(len(p.batch))})
	return nil
}

func (p *Packer) passBatch() error {
	batch, places := p.batch, p.places
	if !p.agreed {
		if err := p.agree(); err != nil {
			return err
		}
	}
	p.batch, p.places = batch[:0], p.places[:0]
	if p.ranges == nil {
		for key, value := range run.Records(batch) {
			if err := p.collector.Add(int(places[0].partition), key, value); err != nil {
				return err
			}
			places = places[1:]
		}
		return nil
	}
	for start := uint32(0); len(places) > 0; {
		some := places[:min(len(places), batchRecords)]
		if err := p.packAll(batch, start, some); err != nil {
			return err
		}
		start, places = some[len(some)-1].end, places[len(some):]
	}
	return nil
}

func (p *Packer) packAll(batch []byte, start uint32, places []place) error {
	type span struct{ from, to uint32 }
	var keys [batchRecords]span
	var searches [batchRecords]sample.Search
	for i := range places {
		key, value, _, short := run.ShortBounds(batch[start:])
		if !short {
			key, value, _ = run.Bounds(batch[start:])
		}
		keys[i], start = span{start + uint32(key), start + uint32(value)}, places[i].end
		searches[i] = p.ranges.Begin(batch[keys[i].from:keys[i].to])
	}
	p.ranges.Narrow(searches[:len(places)])
	for i := range places {
		places[i].keyRange = uint16(p.ranges.End(searches[i], batch[keys[i].from:keys[i].to]))
	}
	for i, to := range places {
		if err := p.pack(to, batch[keys[i].from:to.end], int(keys[i].to-keys[i].from)); err != nil {
			return err
		}
	}
	return nil
}

// pack takes a key and its value, end to end.
func (p *Packer) pack(to place, record []byte, keyBytes int) error {
	number, shared := int(to.partition)*p.stride+int(to.keyRange), len(p.keys[to.keyRange])-sharedAt
	record, keyBytes = record[shared:], keyBytes-shared
	filled := int(p.packs[number].end)
	if filled+run.MaxHeaderBytes+len(record) > p.packBytes {
		if err := p.send(number); err != nil {
			return err
		} else if filled = 0; run.MaxHeaderBytes+len(record) > p.packBytes {
			p.large = run.AppendRecord(p.large[:0], record[:keyBytes], record[keyBytes:])
			return p.collector.Add(int(to.partition), p.keys[to.keyRange], p.large)
		}
	}
	pack := append(run.AppendHeader(p.block[number*p.packBytes:][:filled], keyBytes, len(record)-keyBytes), record...)
	p.packs[number] = place{to.partition, to.keyRange, uint32(len(pack))}
	return nil
}

func (p *Packer) send(number int) error {
	full := p.packs[number]
	if p.packs[number].end = 0; full.end == 0 {
		return nil
	}
	return p.collector.Add(int(full.partition), p.keys[full.keyRange], p.block[number*p.packBytes:][:full.end])
}

func (p *Packer) agree() error {
	keys := make([][]byte, 0, len(p.places))
	for key := range run.Records(p.batch) {
		keys = append(keys, key)
	}
	standing, err := p.config.Agree(propose(keys, len(p.batch)/max(len(keys), 1), p.config.Ranges))
	if p.agreed = err == nil; !standing.GetUsed() {
		return err
	}
	// Only a fold has one here, and what its table lets through has few keys in common.
	p.collector.DropCombiner()
	bounds := standing.GetBoundaries()
	p.ranges, p.keys, p.places = sample.NewRanges(bounds), packKeys(bounds.GetKeys()), make([]place, 0, batchRecords)
	// In a total order, partition and range rise together, so their sum tells both.
	if p.stride = len(p.keys); p.config.Shuffle.GetTotalOrder() {
		p.stride = 1
	}
	p.packs = make([]place, (int(p.config.Shuffle.GetPartitions())-1)*p.stride+len(p.keys))
	p.packBytes = min(max(p.config.SampleBytes/len(p.packs), leastPackBytes), mostPackBytes)
	p.block = p.config.Memory.Alloc(len(p.packs) * p.packBytes)
	return nil
}

// Flush passes on all that is left, and gives back the memory.
func (p *Packer) Flush() (err error) {
	if len(p.places) > 0 {
		err = p.passBatch()
	}
	for number := 0; number < len(p.packs) && err == nil; number++ {
		err = p.send(number)
	}
	p.config.Memory.Free(p.block)
	p.config.Memory.Free(p.batch)
	return err
}
