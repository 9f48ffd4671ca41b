// Package sample chooses the key ranges of a total order. Nothing in it is random.
package sample

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/troupe-mr/troupe/messages"
)

const (
	maxKeys = 8192
	// Any bytes make a valid boundary, so a key may be cut short.
	maxKeyBytes = 256
)

// A Sampler keeps every nth key, and doubles n whenever it is full.
type Sampler struct {
	keys    [][]byte
	records int64
	shift   uint
}

// Add offers a key.
func (s *Sampler) Add(key []byte) {
	if s.records&(1<<s.shift-1) == 0 {
		if len(s.keys) == maxKeys {
			for i := range maxKeys / 2 {
				s.keys[i] = s.keys[2*i]
			}
			s.keys = s.keys[:maxKeys/2]
			s.shift++
		}
		s.keys = append(s.keys, bytes.Clone(key[:min(len(key), maxKeyBytes)]))
	}
	s.records++
}

// Sample returns at most n keys, evenly spaced in sorted order.
func (s *Sampler) Sample(n int) *messages.Sample {
	slices.SortFunc(s.keys, bytes.Compare)
	keys := make([][]byte, min(n, len(s.keys)))
	for i := range keys {
		keys[i] = s.keys[(2*i+1)*len(s.keys)/(2*len(keys))]
	}
	return &messages.Sample{Keys: keys, Records: s.records}
}

// Boundaries cuts the sampled keys into ranges of about equal numbers of records.
func Boundaries(samples []*messages.Sample, partitions int) *messages.Boundaries {
	type weighted struct {
		key     []byte
		records float64
	}
	var all []weighted
	total := 0.0
	for _, s := range samples {
		total += float64(s.GetRecords())
		for _, key := range s.GetKeys() {
			all = append(all, weighted{key, float64(s.GetRecords()) / float64(len(s.GetKeys()))})
		}
	}
	slices.SortFunc(all, func(a, b weighted) int { return cmp.Or(bytes.Compare(a.key, b.key), cmp.Compare(a.records, b.records)) })

	var keys [][]byte
	before := 0.0
	for _, w := range all {
		if next := len(keys) + 1; next < partitions && before >= total*float64(next)/float64(partitions) {
			keys = append(keys, w.key)
		}
		before += w.records
	}
	return &messages.Boundaries{Keys: keys}
}
