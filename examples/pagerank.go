package main

import (
	"fmt"
	"math"

	"github.com/troupe-mr/troupe/mr"
)

const (
	damping   = 0.85
	tolerance = 1e-4
	maxRounds = 100
)

// pageRank reads links (from, to), and writes each page with its rank, the highest first, to
// OUT/ranks. It runs a job a round until no rank moves; the rounds stay in OUT/round-N.
var pageRank = mr.DefineDriver("PageRank", func(d *mr.Driver) error {
	args, err := d.Args("links", "out")
	if err != nil {
		return err
	}
	round := func(n int) string { return fmt.Sprintf("%s/round-%d", args[1], n) }
	result, err := d.Run(buildGraph, args[0], round(0))
	n := 0
	for ; err == nil && n < maxRounds && result.Counter("PageRank", "Moved") > 0; n++ {
		result, err = d.Run(spreadRank, round(n), round(n+1))
	}
	if err == nil {
		_, err = d.Run(listRanks, round(n), args[1]+"/ranks")
	}
	return err
}, buildGraph, spreadRank, listRanks)

type page struct {
	Rank  float64
	Links []string
}

var buildGraph = mr.Define("PageRank.Graph", func(p *mr.Plan) {
	links := mr.Map(mr.Lines(p, p.Arg("links")), func(_ int64, line []byte, out *mr.Out[[]byte, string]) error {
		var link [2][]byte
		if ok, err := columns(line, link[:]); !ok {
			return err
		}
		out.Emit(link[0], string(link[1]))
		out.Emit(link[1], "") // a page that links to nothing is still a page
		return nil
	})
	mr.Reduce(links, func(name []byte, targets *mr.Values[string], out *mr.Out[[]byte, page]) error {
		first := page{Rank: 1}
		for target := range targets.All() {
			if target != "" {
				first.Links = append(first.Links, target)
			}
		}
		out.Count("PageRank", "Moved", 1)
		out.Emit(name, first)
		return nil
	}).WriteRecords(p.Arg("graph"))
})

var spreadRank = mr.Define("PageRank.Round", func(p *mr.Plan) {
	pages := mr.ReadRecords[string, page](p, p.Arg("before"))
	shares := mr.Map(pages, func(_ string, from page, out *mr.Out[string, float64]) error {
		for _, target := range from.Links {
			out.Emit(target, from.Rank/float64(len(from.Links)))
		}
		return nil
	})
	mr.Join(pages, shares, gatherRank).WriteRecords(p.Arg("after"))
})

func gatherRank(name string, before []page, shares *mr.Values[float64], out *mr.Out[string, page]) error {
	after := page{Rank: 1 - damping, Links: before[0].Links}
	for share := range shares.All() {
		after.Rank += damping * share
	}
	if math.Abs(after.Rank-before[0].Rank) > tolerance {
		out.Count("PageRank", "Moved", 1)
	}
	out.Emit(name, after)
	return nil
}

type rankedPage struct {
	Rank float64 `mr:"desc"`
	Name string
}

var listRanks = mr.Define("PageRank.List", func(p *mr.Plan) {
	mr.Map(mr.ReadRecords[string, page](p, p.Arg("graph")), func(name string, pg page, out *mr.Out[rankedPage, mr.None]) error {
		out.Emit(rankedPage{pg.Rank, name}, mr.None{})
		return nil
	}).SortKeys().WriteText(p.Arg("out"))
})
