package main

import "github.com/troupe-mr/troupe/mr"

// invertedIndex writes each word with the files that hold it, in input order.
var invertedIndex = mr.Define("InvertedIndex", func(p *mr.Plan) {
	postings := mr.Map(mr.Lines(p, p.Arg("in")), fileByWord)
	mr.Reduce(postings.Combine(distinctFiles), listFiles).WriteText(p.Arg("out"))
})

func fileByWord(_ int64, line []byte, out *mr.Out[[]byte, string]) error {
	for word := range mr.Words(line) {
		out.Emit(word, out.InputFile())
	}
	return nil
}

// Values come in input order, so the repeats of a file are side by side.
func distinctFiles(word []byte, files *mr.Values[string], out *mr.Out[[]byte, string]) error {
	last := ""
	for file := range files.All() {
		if file != last {
			out.Emit(word, file)
		}
		last = file
	}
	return nil
}

func listFiles(word []byte, files *mr.Values[string], out *mr.Out[[]byte, []string]) error {
	var list []string
	for file := range files.All() {
		if len(list) == 0 || file != list[len(list)-1] {
			list = append(list, file)
		}
	}
	out.Emit(word, list)
	return nil
}
