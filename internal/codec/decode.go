package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"reflect"
	"time"
	"unsafe"
)

// Strings are cut from chunks of this size, so that decoding one costs no allocation of its own.
const slabBytes = 8 << 10

// A decoder reads src from at. After malformed input it yields zeros.
type decoder struct {
	src       []byte
	at        int
	malformed bool
	// flip is 0xff inside a descending field, whose bytes are inverted.
	flip byte
	slab []byte // append-only
}

func (d *decoder) decode(p program, base unsafe.Pointer) {
	for i := range p {
		o := &p[i]
		at := unsafe.Add(base, o.offset)
		switch o.kind {
		case opInt, opUint:
			storeUint(at, o.size, d.integer())
		case opBool:
			*(*bool)(at) = d.integer() != 0
		case opFloat:
			u := d.bigEndian(8)
			storeFloat(at, o.size, math.Float64frombits(u^(uint64(^int64(u)>>63)|1<<63)))
		case opString:
			s := d.keep(d.bytes(o.raw))
			*(*string)(at) = unsafe.String(unsafe.SliceData(s), len(s))
		case opBytes:
			*(*[]byte)(at) = d.bytes(o.raw)
		case opByteArray:
			copy(unsafe.Slice((*byte)(at), o.size), d.upright(d.take(int(o.size))))
		default:
			d.decodeComposite(o, at)
		}
	}
}

func (d *decoder) decodeComposite(o *op, at unsafe.Pointer) {
	switch o.kind {
	case opTime:
		t := time.Unix(int64(d.integer()), int64(d.integer())).UTC()
		if !o.canonical {
			if zoneSeconds := int(d.integer()); zoneSeconds != 0 {
				t = t.In(time.FixedZone("", zoneSeconds))
			}
		}
		*(*time.Time)(at) = t
	case opBinaryMarshaler, opTextMarshaler:
		d.unmarshal(o, at)
	case opDescending:
		d.flip = ^d.flip
		d.decode(o.elem, at)
		d.flip = ^d.flip
	case opArray:
		for elem := range elements(o.typ, at) {
			d.decode(o.elem, elem)
		}
	case opSlice:
		slice := fresh(o.typ, at)
		for n := 0; d.present(); n++ {
			slice.Grow(1)
			slice.SetLen(n + 1)
			d.decode(o.elem, slice.Index(n).Addr().UnsafePointer())
		}
	case opPointer:
		if pointer := fresh(o.typ, at); d.present() {
			pointer.Set(d.decodeNew(o.elem, o.typ.Elem()).Addr())
		}
	case opMap:
		m := fresh(o.typ, at)
		m.Set(reflect.MakeMap(o.typ))
		for d.present() {
			m.SetMapIndex(d.decodeNew(o.key, o.typ.Key()), d.decodeNew(o.elem, o.typ.Elem()))
		}
	}
}

// fresh zeroes the value at an address, so that it shares nothing with the one decoded before.
func fresh(t reflect.Type, at unsafe.Pointer) reflect.Value {
	v := reflect.NewAt(t, at).Elem()
	v.SetZero()
	return v
}

func (d *decoder) decodeNew(p program, t reflect.Type) reflect.Value {
	v := reflect.New(t)
	d.decode(p, v.UnsafePointer())
	return v.Elem()
}

func (d *decoder) unmarshal(o *op, at unsafe.Pointer) {
	fresh(o.typ, at)
	var err error
	if b := d.bytes(o.raw); o.kind == opBinaryMarshaler {
		err = as[binaryMarshaler](o.typ, at).UnmarshalBinary(b)
	} else {
		err = as[textMarshaler](o.typ, at).UnmarshalText(b)
	}
	d.malformed = d.malformed || err != nil
}

func (d *decoder) take(n int) []byte {
	if n > len(d.src)-d.at {
		d.malformed, d.at = true, len(d.src)
		return nil
	}
	d.at += n
	return d.src[d.at-n : d.at : d.at]
}

func (d *decoder) byte() byte {
	if d.at >= len(d.src) {
		d.malformed = true
		return 0
	}
	d.at++
	return d.src[d.at-1] ^ d.flip
}

func (d *decoder) present() bool { return d.byte() == present && !d.malformed }

func (d *decoder) bigEndian(n int) uint64 {
	b := d.src[d.at:]
	if d.take(n) == nil {
		return 0
	}
	if cap(b) < 8 {
		var padded [8]byte
		copy(padded[:], b)
		b = padded[:]
	}
	return (binary.BigEndian.Uint64(b[:8]) ^ uint64(int8(d.flip))) >> (64 - 8*n)
}

// integer returns the two's-complement bits of a signed or unsigned integer.
func (d *decoder) integer() uint64 {
	switch tag := int(d.byte()); {
	case tag > lastSmallTag:
		return d.bigEndian(tag - lastSmallTag)
	case tag >= zeroTag:
		return uint64(tag - zeroTag)
	case tag >= zeroTag-8:
		n := zeroTag - tag
		return d.bigEndian(n) | math.MaxUint64<<(8*n)
	default:
		d.malformed = true
		return 0
	}
}

func (d *decoder) bytes(raw bool) []byte {
	if raw {
		return d.take(len(d.src) - d.at)
	}
	var unescaped []byte
	for {
		zero := bytes.IndexByte(d.src[d.at:], d.flip)
		if zero < 0 {
			d.malformed = true
			return nil
		}
		piece := d.upright(d.take(zero))
		d.at++
		switch next := d.byte(); {
		case next == terminator && unescaped == nil:
			return piece
		case next == terminator:
			return append(unescaped, piece...)
		case next == escapedZero:
			unescaped = append(append(unescaped, piece...), 0)
		default:
			d.malformed = true
			return nil
		}
	}
}

// upright undoes the inversion of a descending field.
func (d *decoder) upright(b []byte) []byte {
	if d.flip != 0 {
		b = d.keep(b)
		invert(b)
	}
	return b
}

// keep returns a copy of b that the decoder never touches again.
func (d *decoder) keep(b []byte) []byte {
	if len(b) > cap(d.slab)-len(d.slab) {
		d.slab = make([]byte, 0, max(slabBytes, len(b)))
	}
	start := len(d.slab)
	d.slab = append(d.slab, b...)
	return d.slab[start:len(d.slab):len(d.slab)]
}

func storeUint(at unsafe.Pointer, size uintptr, u uint64) {
	switch size {
	case 8:
		*(*uint64)(at) = u
	case 4:
		*(*uint32)(at) = uint32(u)
	case 2:
		*(*uint16)(at) = uint16(u)
	default:
		*(*uint8)(at) = uint8(u)
	}
}

func storeFloat(at unsafe.Pointer, size uintptr, f float64) {
	if size == 4 {
		*(*float32)(at) = float32(f)
	} else {
		*(*float64)(at) = f
	}
}
