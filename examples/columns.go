package main

import (
	"fmt"
	"strconv"

	"github.com/troupe-mr/troupe/mr"
)

// columns fills fields with the first columns of a line, which has TABs between them.
// It reports false for an empty line, and for an error.
func columns(line []byte, fields [][]byte) (bool, error) {
	if len(line) == 0 {
		return false, nil
	}
	if n := mr.Columns(line, '\t', fields); n < len(fields) {
		return false, fmt.Errorf("the line has %d columns; want at least %d, with TABs between them", n, len(fields))
	}
	return true, nil
}

func integer(field []byte) (int64, error) {
	n, err := strconv.Atoi(string(field))
	return int64(n), err
}
