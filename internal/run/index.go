package run

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	version      = 1
	magic        = "TRUN"
	entryBytes   = 32
	trailerBytes = 20
)

// An Extent is where a segment lies in its file.
type Extent struct {
	Offset, Size int64
	Records      int64
	// LargestBlock is the plain size of the largest block: what a reader must hold at once.
	LargestBlock int
}

func appendEntry(dst []byte, e Extent) []byte {
	start := len(dst)
	for _, n := range []int64{e.Offset, e.Size, e.Records} {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(n))
	}
	dst = binary.LittleEndian.AppendUint32(dst, uint32(e.LargestBlock))
	return binary.LittleEndian.AppendUint32(dst, checksum(dst[start:]))
}

func appendTrailer(dst []byte, runs, partitions int) []byte {
	start := len(dst)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(runs))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(partitions))
	dst = binary.LittleEndian.AppendUint32(dst, checksum(dst[start:]))
	return append(binary.LittleEndian.AppendUint32(dst, version), magic...)
}

// ReadIndex returns the extents of one partition, in the order in which its runs were written.
func ReadIndex(file io.ReaderAt, sizeBytes int64, partition int) ([]Extent, error) {
	runs, partitions, err := readTrailer(file, sizeBytes)
	if err != nil {
		return nil, err
	}
	if int64(partition) >= partitions || runs > (sizeBytes-trailerBytes)/entryBytes/partitions {
		return nil, fmt.Errorf("%w: the index has no partition %d", ErrDamaged, partition)
	}
	dataBytes := sizeBytes - trailerBytes - runs*partitions*entryBytes
	entries := make([]byte, runs*entryBytes)
	if err := readFull(file, entries, dataBytes+int64(partition)*runs*entryBytes); err != nil {
		return nil, err
	}
	extents := make([]Extent, runs)
	for i := range extents {
		b := entries[i*entryBytes:]
		e := Extent{
			Offset:       int64(binary.LittleEndian.Uint64(b)),
			Size:         int64(binary.LittleEndian.Uint64(b[8:])),
			Records:      int64(binary.LittleEndian.Uint64(b[16:])),
			LargestBlock: int(binary.LittleEndian.Uint32(b[24:])),
		}
		inFile := e.Offset >= 0 && e.Size >= 0 && e.Size <= dataBytes-e.Offset
		if binary.LittleEndian.Uint32(b[28:]) != checksum(b[:28]) || !inFile || int64(e.LargestBlock) > max(e.Size, BlockBytes) {
			return nil, fmt.Errorf("%w: an index entry fails its checksum", ErrDamaged)
		}
		extents[i] = e
	}
	return extents, nil
}

func readTrailer(file io.ReaderAt, sizeBytes int64) (runs, partitions int64, err error) {
	b := make([]byte, trailerBytes)
	if sizeBytes >= trailerBytes {
		if err := readFull(file, b, sizeBytes-trailerBytes); err != nil {
			return 0, 0, err
		}
	}
	if string(b[16:]) != magic {
		return 0, 0, fmt.Errorf("%w: it is cut short, or is not a file of Troupe's records", ErrDamaged)
	}
	if v := binary.LittleEndian.Uint32(b[12:]); v != version {
		return 0, 0, fmt.Errorf("it has format version %d, and this Troupe reads %d; upgrade Troupe", v, version)
	}
	if binary.LittleEndian.Uint32(b[8:]) != checksum(b[:8]) {
		return 0, 0, fmt.Errorf("%w: the trailer fails its checksum", ErrDamaged)
	}
	return int64(binary.LittleEndian.Uint32(b)), int64(binary.LittleEndian.Uint32(b[4:])), nil
}

// readFull never takes a short read for the end of the data.
func readFull(file io.ReaderAt, b []byte, offset int64) error {
	n, err := file.ReadAt(b, offset)
	switch {
	case n == len(b):
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: it is cut short at byte %d", ErrDamaged, offset+int64(n))
	default:
		return err
	}
}
