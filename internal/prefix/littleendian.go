//go:build mips || mips64 || ppc64 || s390x

package prefix

// Pack reads words in the machine's byte order; refuse to build where that would be wrong.
var _ = troupeNeedsALittleEndianMachine
