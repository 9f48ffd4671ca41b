package main

import "github.com/troupe-mr/troupe/mr"

// sort writes the lines of its input in byte order, across all part files.
var sort = mr.Define("Sort", func(p *mr.Plan) {
	mr.Map(mr.Lines(p, p.Arg("in")), lineAsKey).SortKeys().WriteText(p.Arg("out"))
})

func lineAsKey(_ int64, line []byte, out *mr.Out[[]byte, mr.None]) error {
	out.Emit(line, mr.None{})
	return nil
}
