//go:build !linux

package storage

import "os"

func startWriteBack(*os.File, int64, int64) {}
