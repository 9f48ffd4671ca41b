package main

import (
	"maps"
	"testing"

	"github.com/troupe-mr/troupe/mr"
	"github.com/troupe-mr/troupe/mr/mrtest"
)

func TestCountWords(t *testing.T) {
	in := mrtest.File(t, "to be or", "not to be")
	result := mrtest.Collect(t, func(p *mr.Plan) mr.Data[[]byte, int64] { return countWords(mr.Lines(p, in)) })

	got := map[string]int64{}
	for _, pair := range result.Pairs {
		got[string(pair.Key)] = pair.Value
	}
	if want := map[string]int64{"to": 2, "be": 2, "or": 1, "not": 1}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
