package arena

import "golang.org/x/sys/unix"

// adviseHugePages is a hint: a kernel without them refuses, and is only slower.
func adviseHugePages(region []byte) { _ = unix.Madvise(region, unix.MADV_HUGEPAGE) }
