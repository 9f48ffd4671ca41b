package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// An integer starts with a tag. Tags from zeroTag to lastSmallTag are the number itself;
// those above count the bytes of a larger one, and those below of a negative one.
const (
	zeroTag      = 0x88
	lastSmallTag = 0xf7
)

// A delimited string ends with 0x00 terminator; a zero byte in it becomes 0x00 escapedZero.
const (
	terminator  = 0x01
	escapedZero = 0xff
)

// Each element of a slice or map, and a pointer's target, follows a byte 1. A byte 0 ends them.
const (
	absent  = 0
	present = 1
)

func (p program) encode(dst []byte, base unsafe.Pointer) []byte {
	for i := range p {
		o := &p[i]
		at := unsafe.Add(base, o.offset)
		switch o.kind {
		case opInt:
			dst = appendInt(dst, loadInt(at, o.size))
		case opUint, opBool:
			dst = appendUint(dst, loadUint(at, o.size))
		case opFloat:
			dst = binary.BigEndian.AppendUint64(dst, orderedBits(loadFloat(at, o.size), o.canonical))
		case opString, opBytes: // a slice starts as a string does
			dst = appendString(dst, stringBytes(*(*string)(at)), o.raw)
		case opByteArray:
			dst = append(dst, unsafe.Slice((*byte)(at), o.size)...)
		default:
			dst = o.encodeComposite(dst, at)
		}
	}
	return dst
}

func (o *op) encodeComposite(dst []byte, at unsafe.Pointer) []byte {
	switch o.kind {
	case opTime:
		t := *(*time.Time)(at)
		dst = appendInt(appendInt(dst, t.Unix()), int64(t.Nanosecond()))
		if !o.canonical {
			_, zoneSeconds := t.Zone()
			dst = appendInt(dst, int64(zoneSeconds))
		}
	case opBinaryMarshaler, opTextMarshaler:
		dst = appendString(dst, o.marshal(at), o.raw)
	case opDescending:
		start := len(dst)
		dst = o.elem.encode(dst, at)
		invert(dst[start:])
	case opArray:
		for elem := range elements(o.typ, at) {
			dst = o.elem.encode(dst, elem)
		}
	case opSlice:
		for elem := range elements(o.typ, at) {
			dst = o.elem.encode(append(dst, present), elem)
		}
		dst = append(dst, absent)
	case opPointer:
		if target := *(*unsafe.Pointer)(at); target != nil {
			return o.elem.encode(append(dst, present), target)
		}
		dst = append(dst, absent)
	case opMap:
		dst = o.encodeMap(dst, at)
	}
	return dst
}

// elements yields the address of each element of an array or a slice.
func elements(t reflect.Type, at unsafe.Pointer) func(func(unsafe.Pointer) bool) {
	return func(yield func(unsafe.Pointer) bool) {
		var n int
		first := at
		if t.Kind() == reflect.Array {
			n = t.Len()
		} else {
			header := *(*[]struct{})(at)
			first, n = unsafe.Pointer(unsafe.SliceData(header)), len(header)
		}
		size := t.Elem().Size()
		for i := range uintptr(n) {
			if !yield(unsafe.Add(first, i*size)) {
				return
			}
		}
	}
}

// entries yields the addresses of a copy of each key and value of a map.
func entries(t reflect.Type, at unsafe.Pointer) func(func(key, value unsafe.Pointer) bool) {
	return func(yield func(key, value unsafe.Pointer) bool) {
		for it := reflect.NewAt(t, at).Elem().MapRange(); it.Next(); {
			key, value := reflect.New(t.Key()), reflect.New(t.Elem())
			key.Elem().SetIterKey(it)
			value.Elem().SetIterValue(it)
			if !yield(key.UnsafePointer(), value.UnsafePointer()) {
				return
			}
		}
	}
}

// encodeMap sorts the entries, so that equal maps give equal bytes.
func (o *op) encodeMap(dst []byte, at unsafe.Pointer) []byte {
	var encoded [][]byte
	for key, value := range entries(o.typ, at) {
		encoded = append(encoded, o.elem.encode(o.key.encode([]byte{present}, key), value))
	}
	slices.SortFunc(encoded, bytes.Compare)
	for _, entry := range encoded {
		dst = append(dst, entry...)
	}
	return append(dst, absent)
}

// marshal panics on an error: it is the user's code, and its failures are reported as such.
func (o *op) marshal(at unsafe.Pointer) (b []byte) {
	var err error
	if o.kind == opBinaryMarshaler {
		b, err = as[binaryMarshaler](o.typ, at).MarshalBinary()
	} else {
		b, err = as[textMarshaler](o.typ, at).MarshalText()
	}
	if err != nil {
		panic(fmt.Errorf("marshal %s: %w", o.typ, err))
	}
	return b
}

// as returns the value at an address as an interface that its type implements.
func as[I any](t reflect.Type, at unsafe.Pointer) I {
	i, _ := reflect.TypeAssert[I](reflect.NewAt(t, at))
	return i
}

func appendUint(dst []byte, u uint64) []byte {
	if u <= lastSmallTag-zeroTag {
		return append(dst, byte(zeroTag+u))
	}
	n := (bits.Len64(u) + 7) / 8
	return appendTagged(dst, byte(lastSmallTag+n), u, n)
}

func appendInt(dst []byte, i int64) []byte {
	if i >= 0 {
		return appendUint(dst, uint64(i))
	}
	n := (bits.Len64(uint64(^i)|1) + 7) / 8
	return appendTagged(dst, byte(zeroTag-n), uint64(i), n)
}

func appendTagged(dst []byte, tag byte, u uint64, n int) []byte {
	return binary.BigEndian.AppendUint64(append(dst, tag), u<<(64-8*n))[:len(dst)+1+n]
}

func orderedBits(f float64, canonical bool) uint64 {
	if canonical && f == 0 {
		f = 0
	} else if canonical && math.IsNaN(f) {
		f = math.NaN()
	}
	u := math.Float64bits(f)
	return u ^ (uint64(int64(u)>>63) | 1<<63)
}

func appendString(dst, s []byte, raw bool) []byte {
	if raw {
		return append(dst, s...)
	}
	for {
		zero := bytes.IndexByte(s, 0)
		if zero < 0 {
			return append(append(dst, s...), 0, terminator)
		}
		dst, s = append(append(dst, s[:zero]...), 0, escapedZero), s[zero+1:]
	}
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

func loadUint(at unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 8:
		return *(*uint64)(at)
	case 4:
		return uint64(*(*uint32)(at))
	case 2:
		return uint64(*(*uint16)(at))
	default:
		return uint64(*(*uint8)(at))
	}
}

func loadInt(at unsafe.Pointer, size uintptr) int64 {
	unused := (64 - 8*size) & 63
	return int64(loadUint(at, size)<<unused) >> unused
}

func loadFloat(at unsafe.Pointer, size uintptr) float64 {
	if size == 4 {
		return float64(*(*float32)(at))
	}
	return *(*float64)(at)
}
