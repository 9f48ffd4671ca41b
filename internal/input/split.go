package input

import (
	"math"

	"github.com/troupe-mr/troupe/internal/compression"
	"github.com/troupe-mr/troupe/messages"
)

// Weights estimate work in bytes of plain input.
const (
	openWeight       = 2 << 10
	compressedWeight = 4
)

// Splits reports whether several tasks can share the file, in a format that is or is not splittable.
func (f File) Splits(splittable bool) bool { return splittable && compression.OfFile(f.Path) == nil }

// Weight estimates the work of reading the file, in bytes of plain input.
func (f File) Weight() int64 {
	if compression.OfFile(f.Path) != nil {
		return f.Size*compressedWeight + openWeight
	}
	return f.Size + openWeight
}

// Weight estimates the work of reading files, in bytes of plain input.
func Weight(files []File) (total int64) {
	for _, f := range files {
		total += f.Weight()
	}
	return max(total-openWeight, 0) // a split opens its first file anyway
}

func (f File) section(start, end int64) *messages.Section {
	return &messages.Section{Path: f.Path, Start: start, End: end, FileSize: f.Size, FileVersion: f.Version}
}

// Whole returns all of the file as one section.
func (f File) Whole() *messages.Section { return f.section(0, f.Size) }

// Cut packs files, in order, into splits of about the given weight. There is always at least one.
func Cut(files []File, splittable bool, splitWeight int64) []*messages.Split {
	splits := []*messages.Split{{}}
	room := splitWeight
	add := func(section *messages.Section, weight int64) {
		last := splits[len(splits)-1]
		last.Sections = append(last.Sections, section)
		room -= weight
	}
	next := func() {
		if len(splits[len(splits)-1].GetSections()) > 0 {
			splits, room = append(splits, &messages.Split{}), splitWeight
		}
	}
	for _, f := range files {
		if !f.Splits(splittable) || f.Size == 0 {
			if room < f.Weight()/2 {
				next()
			}
			add(f.Whole(), f.Weight())
			continue
		}
		for start := int64(0); start < f.Size; {
			if room <= 0 {
				next()
			}
			end := start + min(room, f.Size-start)
			add(f.section(start, end), end-start)
			start = end
		}
		room -= openWeight
	}
	return splits
}

// A window of a file that can only be read from its start is longer, to see more of it.
const (
	windowBytes = 32 << 10
	headBytes   = 256 << 10
)

// Windows returns evenly spaced sections of the files, for sampling. They depend
// on nothing but the files and their number, so neither does the sample.
func Windows(files []File, splittable bool, count int) *messages.Split {
	stride := Weight(files) / int64(count)
	if stride <= windowBytes {
		return Cut(files, splittable, math.MaxInt64)[0]
	}
	split := &messages.Split{}
	at := stride / 2 // from the start of the current file
	for _, f := range files {
		if at < f.Weight() && !f.Splits(splittable) {
			split.Sections = append(split.Sections, f.section(0, min(headBytes, f.Size)))
			at += (f.Weight() - at + stride - 1) / stride * stride
		}
		for ; at < f.Weight(); at += stride {
			start := max(min(at, f.Size-windowBytes), 0)
			split.Sections = append(split.Sections, f.section(start, min(start+windowBytes, f.Size)))
		}
		at -= f.Weight()
	}
	return split
}
