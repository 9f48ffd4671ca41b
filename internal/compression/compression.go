// Package compression names the stream codecs of input and output files.
package compression

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// A Codec is a standard compressed stream format.
type Codec struct {
	Name      string
	Extension string
	// Hadoop's class names, without their package.
	classes   []string
	NewReader func(*bufio.Reader) (io.ReadCloser, error)
	// NewWriter is nil if Troupe only reads the format.
	NewWriter func(io.Writer) (io.WriteCloser, error)
}

var codecs = []*Codec{
	{
		Name: "gzip", Extension: ".gz", classes: []string{"gzipcodec"},
		NewReader: func(r *bufio.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
		NewWriter: func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
	},
	{
		Name: "zstd", Extension: ".zst", classes: []string{"zstandardcodec"},
		NewReader: func(r *bufio.Reader) (io.ReadCloser, error) {
			d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
			if err != nil {
				return nil, err
			}
			return d.IOReadCloser(), nil
		},
		NewWriter: func(w io.Writer) (io.WriteCloser, error) {
			return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
		},
	},
	{
		Name: "deflate", Extension: ".deflate", classes: []string{"defaultcodec", "deflatecodec"},
		NewReader: func(r *bufio.Reader) (io.ReadCloser, error) {
			stream, err := zlib.NewReader(r)
			return &zlibStreams{stream, r}, err
		},
		NewWriter: func(w io.Writer) (io.WriteCloser, error) { return zlib.NewWriter(w), nil },
	},
	{
		Name: "bzip2", Extension: ".bz2", classes: []string{"bzip2codec"},
		NewReader: func(r *bufio.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
	},
}

// zlibStreams reads streams that were joined end to end, as the other readers do by themselves.
type zlibStreams struct {
	io.ReadCloser
	stored *bufio.Reader
}

func (z *zlibStreams) Read(b []byte) (int, error) {
	n, err := z.ReadCloser.Read(b)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	if _, err := z.stored.Peek(1); err != nil {
		return n, err
	}
	next, err := zlib.NewReader(z.stored)
	if err == nil {
		z.ReadCloser = next
	}
	return n, err
}

// OfFile returns the codec that a file's extension names, or nil.
func OfFile(name string) *Codec {
	for _, c := range codecs {
		if strings.EqualFold(path.Ext(name), c.Extension) {
			return c
		}
	}
	return nil
}

// ForWriting returns the codec with a short name, or with one of Hadoop's class names.
func ForWriting(name string) (*Codec, error) {
	var known []string
	for _, c := range codecs {
		if c.NewWriter == nil {
			continue
		}
		if short := ShortName(name); short == c.Name || slices.Contains(c.classes, short) {
			return c, nil
		}
		known = append(known, c.Name)
	}
	return nil, fmt.Errorf("want one of %s, or Hadoop's class name for it", strings.Join(known, ", "))
}

// ShortName returns the last dotted part of a codec's name, in lower case.
func ShortName(name string) string {
	return strings.ToLower(strings.TrimSpace(name[strings.LastIndexByte(name, '.')+1:]))
}
