// Package codec derives, once a type, a binary encoding whose byte order is the
// order of the values, and a text form for output.
//
// Record files store this encoding, so it may not change without a new version of them.
package codec

import (
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"unsafe"
)

// A Mode says what an encoding is for.
type Mode uint8

const (
	// Value round-trips exactly.
	Value Mode = 0
	// Ordered refuses types that have no order.
	Ordered Mode = 1 << iota
	// Delimited lets other bytes follow. Without it a last string is stored raw.
	Delimited
	canonical
	// Key gives equal bytes to values that should meet in one group: both zeros,
	// all NaNs, and one instant in any time zone.
	Key = Ordered | canonical
)

// ErrMalformed says that bytes are no encoding of the type.
var ErrMalformed = errors.New("malformed record")

// A Codec encodes and decodes values of one type. It is not safe for concurrent use.
type Codec[T any] struct {
	program program
	// The encoding is the value's own bytes.
	isBytes, isString bool
	// It is one integer of 64 bits, which is common enough to pass the program by.
	isInt bool
	// A decoded value may point into its encoding.
	borrows bool

	// Values pass through here: the address of an argument would escape to the heap.
	value   T
	encoded []byte
	integer [9]byte
	decoder decoder
}

// New derives the codec of T, or says which part of T cannot be encoded.
func New[T any](mode Mode) (*Codec[T], error) {
	t := reflect.TypeFor[T]()
	c := compiler{mode: mode}
	p, err := c.compile(t, 0, t.String())
	if err != nil {
		return nil, err
	}
	codec := &Codec[T]{program: p, borrows: c.sawBytes, isInt: len(p) == 1 && p[0].kind == opInt && p[0].size == 8 && t.Size() == 8}
	if last := len(p) - 1; last >= 0 && mode&Delimited == 0 {
		p[last].raw = true
		codec.isBytes = t.Kind() == reflect.Slice && p[last].kind == opBytes
		codec.isString = t.Kind() == reflect.String
	}
	return codec, nil
}

// Clone returns a codec for another goroutine.
func (c *Codec[T]) Clone() *Codec[T] {
	return &Codec[T]{program: c.program, isBytes: c.isBytes, isString: c.isString, isInt: c.isInt, borrows: c.borrows}
}

// Schema describes the encoding. Types with one schema can read each other's bytes.
func (c *Codec[T]) Schema() string { return schema(reflect.TypeFor[T]()) }

// Append appends the encoding of v to dst.
func (c *Codec[T]) Append(dst []byte, v T) []byte {
	if c.isBytes {
		return append(dst, asBytes(v)...)
	} else if c.isInt {
		return appendInt(dst, *(*int64)(unsafe.Pointer(&v)))
	}
	c.value = v
	return c.program.encode(dst, unsafe.Pointer(&c.value))
}

// Encoding returns a function that calls f with the encoding of its key. For a byte slice, that is f itself.
func Encoding[K, V any](keys *Codec[K], f func([]byte, V)) func(K, V) {
	if same, ok := any(f).(func(K, V)); ok && keys.isBytes {
		return same
	}
	return func(k K, v V) { f(keys.Encode(k), v) }
}

func asBytes[T any](v T) []byte { return *(*[]byte)(unsafe.Pointer(&v)) }

// Encode returns the encoding of v, to be read only, and only until the next call.
func (c *Codec[T]) Encode(v T) []byte {
	switch {
	case c.isBytes:
		return asBytes(v)
	case c.isString:
		return stringBytes(*(*string)(unsafe.Pointer(&v)))
	case c.isInt:
		return appendInt(c.integer[:0], *(*int64)(unsafe.Pointer(&v)))
	}
	c.value = v
	c.encoded = c.program.encode(c.encoded[:0], unsafe.Pointer(&c.value))
	return c.encoded
}

// Decode reads one value from the front of src, and returns how many bytes it took.
// Byte slices in the value may point into src; nothing else does.
func (c *Codec[T]) Decode(src []byte) (v T, n int, err error) {
	if c.isBytes {
		*(*[]byte)(unsafe.Pointer(&v)) = slices.Clip(src)
		return v, len(src), nil
	}
	// The usual integer is not negative, and has eight bytes' room after its tag.
	if c.isInt && len(src) > 0 && cap(src) > 8 && src[0] >= zeroTag {
		u, size := uint64(src[0]-zeroTag), max(int(src[0])-lastSmallTag, 0)
		if size > 0 {
			u = binary.BigEndian.Uint64(src[1:9]) >> ((64 - 8*size) & 63)
		}
		if *(*uint64)(unsafe.Pointer(&v)) = u; size < len(src) {
			return v, 1 + size, nil
		}
	}
	d := &c.decoder
	d.src, d.at, d.malformed = src, 0, false
	d.decode(c.program, unsafe.Pointer(&c.value))
	if d.malformed {
		return *new(T), 0, ErrMalformed
	}
	return c.value, d.at, nil
}

// DecodeOwned is Decode for a value that must outlive src.
func (c *Codec[T]) DecodeOwned(src []byte) (v T, n int, err error) {
	if c.borrows {
		src = c.decoder.keep(src)
	}
	return c.Decode(src)
}

func stringBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
