// Package arena hands out a task's large buffers from one reused mapping.
//
// The mapping is outside the garbage collector's sight and asks for huge pages.
// The first touch of a page costs more than sorting it, so the lowest free
// addresses, which are warm, are always used first.
package arena

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const alignBytes = 64

// An Arena is safe for concurrent use. A nil Arena allocates from the Go heap,
// where the race detector can see.
type Arena struct {
	region []byte

	mu   sync.Mutex
	free []span // ascending, and never adjacent
}

type span struct{ start, end int }

// Map reserves address space for the life of the process. Memory is used only once touched.
func Map(sizeBytes int) (*Arena, error) {
	region, err := unix.Mmap(-1, 0, sizeBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("reserve %d bytes of memory: %w; lower --memory", sizeBytes, err)
	}
	adviseHugePages(region)
	a := &Arena{region: region}
	a.Reset()
	return a, nil
}

// Reset frees every buffer.
func (a *Arena) Reset() {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.free = []span{{0, len(a.region)}}
}

// Alloc returns n bytes of arbitrary content. Callers keep to their share of the
// budget; what still does not fit, such as one huge record, comes from the heap.
func (a *Arena) Alloc(n int) []byte {
	if a == nil || n == 0 {
		return make([]byte, n)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := range a.free {
		if s := &a.free[i]; s.end-s.start >= aligned(n) {
			b := a.region[s.start : s.start+n : s.start+n]
			if s.start += aligned(n); s.start == s.end {
				a.free = slices.Delete(a.free, i, i+1)
			}
			return b
		}
	}
	return make([]byte, n)
}

// Free takes back a buffer that Alloc returned.
func (a *Arena) Free(b []byte) {
	if a == nil || cap(b) == 0 {
		return
	}
	offset := uintptr(unsafe.Pointer(unsafe.SliceData(b))) - uintptr(unsafe.Pointer(unsafe.SliceData(a.region)))
	if offset >= uintptr(len(a.region)) {
		return
	}
	freed := span{int(offset), int(offset) + aligned(cap(b))}

	a.mu.Lock()
	defer a.mu.Unlock()
	from, _ := slices.BinarySearchFunc(a.free, freed.start, func(s span, start int) int { return s.start - start })
	to := from
	if to < len(a.free) && a.free[to].start == freed.end {
		freed.end = a.free[to].end
		to++
	}
	if from > 0 && a.free[from-1].end == freed.start {
		from--
		freed.start = a.free[from].start
	}
	a.free = slices.Replace(a.free, from, to, freed)
}

func aligned(n int) int { return (n + alignBytes - 1) &^ (alignBytes - 1) }

// PageBytes is the alignment that direct writes to a disk need.
const PageBytes = 4096

func pageOffset(b []byte) int { return int(uintptr(unsafe.Pointer(unsafe.SliceData(b))) % PageBytes) }

// PageAligned returns b from its first page boundary on.
func PageAligned(b []byte) []byte { return b[(PageBytes-pageOffset(b))%PageBytes:] }

// WholePages reports whether b starts and ends at page boundaries.
func WholePages(b []byte) bool { return pageOffset(b) == 0 && len(b)%PageBytes == 0 }

// View returns b as a slice of T, which must be PointerFree.
func View[T any](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/SizeOf[T]())
}

// SizeOf returns the bytes that one T takes.
func SizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

// PointerFree reports whether a T may live where the collector does not look.
func PointerFree[T any]() bool { return pointerFree(reflect.TypeFor[T]()) }

func pointerFree(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return pointerFree(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !pointerFree(field.Type) {
				return false
			}
		}
		return true
	default:
		return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Complex128
	}
}
