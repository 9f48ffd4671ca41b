package main

import (
	"bytes"
	"fmt"
	"strconv"
)

// columns fills fields with the first columns of a line, which has TABs between them.
// It reports false for an empty line, and for an error.
func columns(line []byte, fields [][]byte) (bool, error) {
	if len(line) == 0 {
		return false, nil
	}
	for i := range fields {
		tab := bytes.IndexByte(line, '\t')
		switch {
		case tab >= 0:
			fields[i], line = line[:tab], line[tab+1:]
		case i == len(fields)-1:
			fields[i] = line
		default:
			return false, fmt.Errorf("the line has %d columns; want at least %d, with TABs between them", i+1, len(fields))
		}
	}
	return true, nil
}

func integer(field []byte) (int64, error) {
	n, err := strconv.Atoi(string(field))
	return int64(n), err
}
