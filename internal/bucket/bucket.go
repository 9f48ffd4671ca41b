// Package bucket moves a large shuffle's sort from the maps to the reducers, where it fits the processor's cache.
//
// A map only packs its records by range of key. To the rest of the engine each pack is one record, whose key is the
// number of its range, so spills, copies and merges handle a few large records, and keep them in input order. A reducer
// then gets all packs of a range together, and sorts that bucket once.
//
// The first map to have seen some records proposes the ranges, or that the maps should sort after all, and
// all follow it. That decides only the speed, never the result.
package bucket

import (
	"bytes"
	"slices"

	"github.com/troupe-mr/troupe/internal/prefix"
	"github.com/troupe-mr/troupe/internal/sample"
	"github.com/troupe-mr/troupe/messages"
)

const (
	// Fewer buckets than this gain nothing, and a map cannot keep a pack for each of more in its cache.
	leastBuckets, mostBuckets = 16, 4096
	// A bucket may be this many times the size that is aimed at.
	mostOversize = 4
	// Larger records are few enough to be sorted as they are.
	mostMeanRecordBytes = 512
)

// Count returns into how many ranges the keys of a shuffle are best cut, or zero if it should be sorted by its maps.
func Count(shuffle *messages.Shuffle, inputBytes, bucketBytes int64) int {
	if bucketBytes == 0 || inputBytes/bucketBytes < leastBuckets || inputBytes/bucketBytes > mostBuckets*mostOversize {
		return 0
	}
	buckets, partitions := int(min(inputBytes/bucketBytes, mostBuckets)), int(shuffle.GetPartitions())
	switch {
	case partitions > mostBuckets || shuffle.GetCombines():
		return 0
	case shuffle.GetTotalOrder():
		return buckets
	default: // each partition has some keys of every range
		return max(buckets/partitions, 1)
	}
}

// propose cuts a map's first keys into ranges. It declines if those say little of the keys to come.
func propose(keys [][]byte, meanRecordBytes, ranges int) *messages.Buckets {
	if len(keys) < max(2*ranges, 8) || meanRecordBytes > mostMeanRecordBytes || drifts(keys) {
		return &messages.Buckets{}
	}
	var sampler sample.Sampler
	for _, key := range keys {
		sampler.Add(key)
	}
	bounds := sample.Boundaries([]*messages.Sample{sampler.Sample(len(keys))}, ranges).GetKeys()
	// A key that would fill several ranges gets one to itself, which needs no sorting.
	for i := len(bounds) - 1; i > 0; i-- {
		if bytes.Equal(bounds[i], bounds[i-1]) {
			bounds[i] = append(slices.Clip(bounds[i]), 0)
		}
	}
	return &messages.Buckets{Used: true, Boundaries: &messages.Boundaries{Keys: slices.CompactFunc(bounds, bytes.Equal)}}
}

// drifts reports whether the later keys lie elsewhere than the earlier, as they do in sorted input.
func drifts(keys [][]byte) bool {
	const probes = 64
	probe := func(from [][]byte) (picked [][]byte) {
		for i := range probes {
			picked = append(picked, from[i*len(from)/probes])
		}
		return picked
	}
	early, within := slices.SortedFunc(slices.Values(probe(keys[:len(keys)/4])), bytes.Compare), 0
	for _, key := range probe(keys[3*len(keys)/4:]) {
		if bytes.Compare(early[probes/4], key) <= 0 && bytes.Compare(key, early[3*probes/4]) <= 0 {
			within++
		}
	}
	return within < probes/8 // half are expected
}

// A pack's key is the number of its range in two bytes, one of these, and then what all keys of
// the range start with. The records in it have only the rest of their keys.
const (
	mixedKeys byte = iota
	oneKey
)

const kindAt, sharedAt = 2, 3

func packKeys(bounds [][]byte) [][]byte {
	keys := make([][]byte, len(bounds)+1)
	for i := range keys {
		if keys[i] = []byte{byte(i >> 8), byte(i), mixedKeys}; i == 0 || i == len(bounds) {
			continue
		}
		least, beyond := bounds[i-1], bounds[i]
		if keys[i] = append(keys[i], least[:prefix.Common(least, beyond, 0)]...); string(beyond) == string(least)+"\x00" {
			keys[i][kindAt] = oneKey
		}
	}
	return keys
}
