// This program counts words. Try: go run . main.go counts
package main

import "github.com/troupe-mr/troupe/mr"

func main() { mr.Main(mr.Define("WordCount", wordCount)) }

// wordCount describes the job. "go doc -all github.com/troupe-mr/troupe/mr" has the other operators.
func wordCount(p *mr.Plan) {
	countWords(mr.Lines(p, p.Arg("in"))).WriteText(p.Arg("out"))
}

func countWords(lines mr.Data[int64, []byte]) mr.Data[[]byte, int64] {
	return mr.Map(lines, words).Fold(mr.Sum)
}

func words(_ int64, line []byte, out *mr.Out[[]byte, int64]) error {
	for word := range mr.Words(line) {
		out.Emit(word, 1)
	}
	return nil
}
