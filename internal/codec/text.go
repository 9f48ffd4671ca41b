package codec

import (
	"bytes"
	"encoding"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unsafe"
)

// A Printer writes values of one type as columns of text. It is not safe for concurrent use.
type Printer[T any] struct {
	columns   []column
	separator string
	value     T
}

type printFunc func(dst []byte, at unsafe.Pointer) []byte

type column struct {
	offset uintptr
	// print is nil for a string or bytes, which are too common to pay for a call.
	print printFunc
}

// NewPrinter derives the text form of T: a column for each field of a struct.
func NewPrinter[T any](separator string) (*Printer[T], error) {
	columns, err := new(printCompiler).columns(reflect.TypeFor[T](), 0)
	return &Printer[T]{columns: columns, separator: separator}, err
}

// Columns returns how many columns a value has: none for an empty struct.
func (p *Printer[T]) Columns() int { return len(p.columns) }

// Append appends the columns of v to dst.
func (p *Printer[T]) Append(dst []byte, v T) []byte {
	p.value = v
	return printColumns(dst, p.columns, p.separator, unsafe.Pointer(&p.value))
}

func printColumns(dst []byte, columns []column, separator string, base unsafe.Pointer) []byte {
	for i, c := range columns {
		if i > 0 {
			dst = AppendSeparator(dst, separator)
		}
		if at := unsafe.Add(base, c.offset); c.print == nil {
			dst = append(dst, *(*string)(at)...)
		} else {
			dst = c.print(dst, at)
		}
	}
	return dst
}

// AppendSeparator spares the usual one of a single byte a call of memmove.
func AppendSeparator(dst []byte, separator string) []byte {
	if len(separator) == 1 {
		return append(dst, separator[0])
	}
	return append(dst, separator...)
}

type printCompiler struct{ enclosing []reflect.Type }

func (c *printCompiler) columns(t reflect.Type, offset uintptr) ([]column, error) {
	if own := ownText(t); own != nil {
		return []column{{offset, own}}, nil
	}
	if slices.Contains(c.enclosing, t) {
		return nil, fmt.Errorf("the type %s is recursive; give it a String method", t)
	}
	c.enclosing = append(c.enclosing, t)
	defer func() { c.enclosing = c.enclosing[:len(c.enclosing)-1] }()

	if t.Kind() != reflect.Struct {
		single, err := c.single(t)
		return []column{{offset, single}}, err
	}
	var columns []column
	for field := range t.Fields() {
		more, err := c.columns(field.Type, offset+field.Offset)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		columns = append(columns, more...)
	}
	return columns, nil
}

// ownText uses the type's own method, unless that may be only an embedded field's.
func ownText(t reflect.Type) printFunc {
	switch {
	case t.Kind() == reflect.Struct && slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.Anonymous }):
		return nil
	case implements[encoding.TextMarshaler](t) && t != reflect.TypeFor[time.Time]():
		return func(dst []byte, at unsafe.Pointer) []byte {
			text, err := as[encoding.TextMarshaler](t, at).MarshalText()
			if err != nil {
				panic(fmt.Errorf("marshal %s: %w", t, err))
			}
			return append(dst, text...)
		}
	case implements[fmt.Stringer](t) && t != reflect.TypeFor[time.Time]():
		return func(dst []byte, at unsafe.Pointer) []byte { return append(dst, as[fmt.Stringer](t, at).String()...) }
	case kindOf(t) == opTime:
		return func(dst []byte, at unsafe.Pointer) []byte {
			return (*time.Time)(at).AppendFormat(dst, time.RFC3339Nano)
		}
	}
	return nil
}

func (c *printCompiler) single(t reflect.Type) (printFunc, error) {
	size := t.Size()
	switch kindOf(t) {
	case opInt:
		return func(dst []byte, at unsafe.Pointer) []byte { return strconv.AppendInt(dst, loadInt(at, size), 10) }, nil
	case opUint:
		return func(dst []byte, at unsafe.Pointer) []byte { return strconv.AppendUint(dst, loadUint(at, size), 10) }, nil
	case opBool:
		return func(dst []byte, at unsafe.Pointer) []byte { return strconv.AppendBool(dst, *(*bool)(at)) }, nil
	case opFloat:
		return func(dst []byte, at unsafe.Pointer) []byte { return printFloat(dst, loadFloat(at, size), int(8*size)) }, nil
	case opString, opBytes:
		return nil, nil
	case opByteArray:
		return func(dst []byte, at unsafe.Pointer) []byte {
			return hex.AppendEncode(dst, unsafe.Slice((*byte)(at), size))
		}, nil
	case opArray, opSlice:
		return c.list(t)
	case opPointer:
		return c.pointer(t)
	case opMap:
		return c.dictionary(t)
	default:
		return nil, fmt.Errorf("%s has no text form; use numbers, strings, or slices and structs of them, or give it a String method", t)
	}
}

// printFloat uses an exponent only where the digits would be mostly zeros.
func printFloat(dst []byte, f float64, bits int) []byte {
	if abs := math.Abs(f); abs != 0 && (abs < 1e-6 || abs >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// nested prints a value inside a column, with colons between its fields.
func (c *printCompiler) nested(t reflect.Type) (printFunc, error) {
	columns, err := c.columns(t, 0)
	return func(dst []byte, at unsafe.Pointer) []byte { return printColumns(dst, columns, ":", at) }, err
}

func (c *printCompiler) list(t reflect.Type) (printFunc, error) {
	printElem, err := c.nested(t.Elem())
	return func(dst []byte, at unsafe.Pointer) []byte {
		comma := ""
		for elem := range elements(t, at) {
			dst, comma = printElem(append(dst, comma...), elem), ","
		}
		return dst
	}, err
}

func (c *printCompiler) pointer(t reflect.Type) (printFunc, error) {
	printTarget, err := c.nested(t.Elem())
	return func(dst []byte, at unsafe.Pointer) []byte {
		if target := *(*unsafe.Pointer)(at); target != nil {
			return printTarget(dst, target)
		}
		return dst
	}, err
}

func (c *printCompiler) dictionary(t reflect.Type) (printFunc, error) {
	printKey, err := c.nested(t.Key())
	if err != nil {
		return nil, err
	}
	printValue, err := c.nested(t.Elem())
	return func(dst []byte, at unsafe.Pointer) []byte {
		var printed [][]byte
		for key, value := range entries(t, at) {
			printed = append(printed, printValue(append(printKey(nil, key), '='), value))
		}
		slices.SortFunc(printed, bytes.Compare)
		return append(dst, bytes.Join(printed, []byte{','})...)
	}, err
}
