package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack is a hint; the sync at Close reports any error.
func startWriteBack(file *os.File, offset, n int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, n, unix.SYNC_FILE_RANGE_WRITE)
}

func bypassCache(file *os.File, on bool) error {
	flags := 0
	if on {
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
	return err
}
