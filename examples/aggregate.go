package main

import "github.com/troupe-mr/troupe/mr"

// aggregate reads visits (ip, url, time, cents, agent), and writes each address with the sum of its cents.
var aggregate = mr.Define("Aggregate", func(p *mr.Plan) {
	mr.Map(mr.Lines(p, p.Arg("visits")), centsByIP).Fold(mr.Sum).WriteText(p.Arg("out"))
})

func centsByIP(_ int64, line []byte, out *mr.Out[[]byte, int64]) error {
	var visit [4][]byte
	if ok, err := columns(line, visit[:]); !ok {
		return err
	}
	cents, err := integer(visit[3])
	out.Emit(visit[0], cents)
	return err
}
