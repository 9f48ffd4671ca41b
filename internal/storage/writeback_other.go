//go:build !linux

package storage

import (
	"errors"
	"os"
)

func startWriteBack(*os.File, int64, int64) {}

func bypassCache(*os.File, bool) error { return errors.ErrUnsupported }
