package workload

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"
)

// A Digest stands for the lines of an output.
type Digest struct {
	Lines uint64
	// Sum does not depend on the order of the lines.
	Sum       uint64
	Ascending bool
}

// Files returns the path if it is a file, or else the directory's visible files in order of name.
func Files(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if !strings.ContainsAny(entry.Name()[:1], "._") {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files, err
}

// DigestOf reads an output.
func DigestOf(path string) (Digest, error) {
	files, err := Files(path)
	if err != nil {
		return Digest{}, err
	}
	d := Digest{Ascending: true}
	var previous []byte
	for _, name := range files {
		err := eachLine(name, func(line []byte) {
			d.Lines, d.Sum = d.Lines+1, d.Sum+xxh3.Hash(line)
			d.Ascending = d.Ascending && bytes.Compare(previous, line) <= 0
			previous = append(previous[:0], line...)
		})
		if err != nil {
			return Digest{}, err
		}
	}
	return d, nil
}

func eachLine(name string, each func([]byte)) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), 1<<30)
	for lines.Scan() {
		each(lines.Bytes())
	}
	return lines.Err()
}
