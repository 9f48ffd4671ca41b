package merge

import (
	"math"

	"github.com/troupe-mr/troupe/internal/prefix"
)

// An offset-value code describes a key against a base that is no greater: the first
// column of six bytes in which they differ, and the key's bytes in that column. Two
// codes against one base order as their keys do, unless they are equal. So keys with
// long shared prefixes, such as URLs, merge about as fast as random ones.
//
//	code = lastColumn+1-column:13 bytes:48 length:3
const (
	columnBytes = 6
	valueBits   = 51
	// All keys that first differ here or later get one code, and are compared whole.
	lastColumn = 1<<13 - 3

	duplicate = 0
	exhausted = math.MaxUint64
)

// codeOf returns the code of a key that has its first common bytes from the base.
func codeOf(key []byte, common int) uint64 {
	column := common / columnBytes
	switch {
	case common == len(key):
		return duplicate
	case column >= lastColumn:
		return 1 << valueBits
	}
	rest := key[column*columnBytes:]
	return uint64(lastColumn+1-column)<<valueBits | prefix.Of(rest)>>16<<3 | uint64(min(len(rest), columnBytes))
}

// knownCommon returns how many bytes two keys with this code are sure to share.
func knownCommon(code uint64) int { return (lastColumn + 1 - int(code>>valueBits)) * columnBytes }
