// Package measure watches a tree of processes, through Linux's /proc.
package measure

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const interval = 20 * time.Millisecond

// PeakMemory samples the private memory of some processes and their descendants together, until
// stop is called. That returns the highest sample, in bytes.
func PeakMemory(pids ...int) (stop func() int64) {
	stopped, result := make(chan struct{}), make(chan int64)
	go func() {
		var peak int64
		for tick := time.Tick(interval); ; {
			var total int64
			for _, pid := range pids {
				total += privateBytes(pid)
				for _, descendant := range descendants(pid) {
					total += privateBytes(descendant)
				}
			}
			peak = max(peak, total)
			select {
			case <-tick:
			case <-stopped:
				result <- peak
				return
			}
		}
	}()
	return func() int64 {
		close(stopped)
		return <-result
	}
}

// descendants returns the living children of a process, theirs, and so on.
func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may end at any time
		for field := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(field); err == nil {
				all = append(append(all, child), descendants(child)...)
			}
		}
	}
	return all
}

func privateBytes(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	var kib int64
	_, _ = fmt.Sscan(rest, &kib) // zero for a process that has ended
	return kib << 10
}

// CPUTime returns how long the threads of a process have run.
func CPUTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		stat, _ := os.ReadFile(thread)
		var ran time.Duration
		_, _ = fmt.Sscan(string(stat), &ran) // zero for a thread that has ended
		total += ran
	}
	return total
}
