package main

import "github.com/troupe-mr/troupe/mr"

// A longer pause between two visits starts a new session.
const sessionGapSeconds = 1800

// sessions reads visits (ip, url, time, cents, agent), and writes each address with its number of sessions.
var sessions = mr.Define("Sessions", func(p *mr.Plan) {
	times := mr.Map(mr.Lines(p, p.Arg("visits")), timeByIP)
	mr.Reduce(times.SortValues(), countSessions).WriteText(p.Arg("out"))
})

func timeByIP(_ int64, line []byte, out *mr.Out[[]byte, int64]) error {
	var visit [3][]byte
	if ok, err := columns(line, visit[:]); !ok {
		return err
	}
	time, err := integer(visit[2])
	out.Emit(visit[0], time)
	return err
}

func countSessions(ip []byte, times *mr.Values[int64], out *mr.Out[[]byte, int]) error {
	count := 1
	last, _ := times.Next()
	for time := range times.All() {
		if time-last > sessionGapSeconds {
			count++
		}
		last = time
	}
	out.Emit(ip, count)
	return nil
}
