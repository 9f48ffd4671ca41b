package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"github.com/troupe-mr/troupe/internal/compression"
	"github.com/troupe-mr/troupe/internal/run"
)

// A parser checks a value and stores it in its field of Settings.
type parser func(s *Settings, value string) error

func field[T any](parse func(string) (T, error), of func(*Settings) *T) parser {
	return func(s *Settings, value string) (err error) {
		*of(s), err = parse(value)
		return err
	}
}

func text(value string) (string, error) { return value, nil }

func boolean(value string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	}
	return false, errors.New("want true or false")
}

// parseInteger reads decimal or 0x numbers; a leading zero does not mean octal.
func parseInteger(value string) (int64, error) {
	value = strings.ToLower(strings.TrimSpace(value))
	if digits, ok := strings.CutPrefix(value, "0x"); ok {
		return strconv.ParseInt(digits, 16, 64)
	}
	return strconv.ParseInt(value, 10, 64)
}

func integer(least, most int) func(string) (int, error) {
	return func(value string) (int, error) {
		n, err := parseInteger(value)
		if err != nil || n < int64(least) || n > int64(most) {
			return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return int(n), nil
	}
}

func number(least, most float64) func(string) (float64, error) {
	return func(value string) (float64, error) {
		f, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if err != nil || math.IsNaN(f) || f < least || f > most {
			return 0, fmt.Errorf("want a number from %g to %g", least, most)
		}
		return f, nil
	}
}

// ParseSize reads a number of bytes, or a size such as 512M, where K is 1024.
func ParseSize(value string) (int64, error) {
	n, err := parseInteger(value)
	if err != nil {
		n, err = units.RAMInBytes(strings.TrimSpace(value))
	}
	if err != nil || n < 0 {
		return 0, errors.New("want a size such as 4096, 64K, 512M or 2G")
	}
	return n, nil
}

func size(least, most int64) func(string) (int64, error) {
	return func(value string) (int64, error) {
		n, err := ParseSize(value)
		if err == nil && (n < least || n > most) {
			err = fmt.Errorf("want a size from %d to %d bytes", least, most)
		}
		return n, err
	}
}

// shuffleCodec maps each of Hadoop's codecs to the nearer of ours: only Troupe reads these files.
func shuffleCodec(value string) (run.Compression, error) {
	switch compression.ShortName(value) {
	case "snappy", "snappycodec", "lz4", "lz4codec", "lzocodec":
		return run.Snappy, nil
	case "zstd", "zstandardcodec", "gzip", "gzipcodec", "deflate", "deflatecodec", "defaultcodec", "bzip2codec":
		return run.Zstd, nil
	}
	return 0, errors.New("want snappy or zstd, or the class name of one of Hadoop's codecs")
}

func priority(value string) (int, error) {
	name := strings.ToUpper(strings.TrimSpace(value))
	if at := slices.Index([]string{"VERY_LOW", "LOW", "NORMAL", "HIGH", "VERY_HIGH"}, strings.Replace(name, "DEFAULT", "NORMAL", 1)); at >= 0 {
		return at - 2, nil
	}
	return 0, errors.New("want VERY_LOW, LOW, NORMAL, HIGH or VERY_HIGH")
}
