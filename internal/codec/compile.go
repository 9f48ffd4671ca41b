package codec

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A program is a type flattened into the steps that encode it.
type program []op

type op struct {
	kind      opKind
	raw       bool // last in the encoding, so a string needs no terminator
	canonical bool
	offset    uintptr
	size      uintptr
	typ       reflect.Type
	elem      program // of a slice, array, pointer, map or descending field
	key       program // of a map
}

type opKind uint8

const (
	opInt opKind = iota
	opUint
	opBool
	opFloat
	opString
	opBytes
	opByteArray
	opTime
	opBinaryMarshaler
	opTextMarshaler
	opDescending
	opArray
	opSlice
	opPointer
	opMap
	opStruct
	opUnsupported
)

type (
	binaryMarshaler interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
	textMarshaler interface {
		encoding.TextMarshaler
		encoding.TextUnmarshaler
	}
)

func kindOf(t reflect.Type) opKind {
	switch t.Kind() {
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return opInt
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return opUint
	case reflect.Bool:
		return opBool
	case reflect.Float32, reflect.Float64:
		return opFloat
	case reflect.String:
		return opString
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return opBytes
		}
		return opSlice
	case reflect.Array:
		if t.Elem().Kind() == reflect.Uint8 {
			return opByteArray
		}
		return opArray
	case reflect.Pointer:
		return opPointer
	case reflect.Map:
		return opMap
	case reflect.Struct:
		return structKind(t)
	default:
		return opUnsupported
	}
}

// structKind trusts a struct's own marshaller only if the struct is opaque. One that
// embeds a time.Time has that field's marshaller, which would drop the other fields.
func structKind(t reflect.Type) opKind {
	if t.ConvertibleTo(reflect.TypeFor[time.Time]()) {
		return opTime
	}
	for field := range t.Fields() {
		if field.IsExported() || field.Anonymous {
			return opStruct
		}
	}
	switch {
	case implements[binaryMarshaler](t):
		return opBinaryMarshaler
	case implements[textMarshaler](t):
		return opTextMarshaler
	}
	return opStruct
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

type compiler struct {
	mode      Mode
	enclosing []reflect.Type
	sawBytes  bool
}

// compile flattens t, which lies at offset in its value and is called place in errors.
func (c *compiler) compile(t reflect.Type, offset uintptr, place string) (program, error) {
	if slices.Contains(c.enclosing, t) {
		return nil, fmt.Errorf("%s makes the type %s recursive; refer to other values by an id or an index", place, t)
	}
	c.enclosing = append(c.enclosing, t)
	defer func() { c.enclosing = c.enclosing[:len(c.enclosing)-1] }()

	o := op{kind: kindOf(t), canonical: c.mode&canonical != 0, offset: offset, size: t.Size(), typ: t}
	if c.mode&Ordered != 0 && (o.kind == opMap || o.kind == opTextMarshaler) {
		return nil, fmt.Errorf("%s is a %s, which has no order; use numbers, strings, or slices and structs of them", place, t)
	}
	var err error
	switch o.kind {
	case opUnsupported:
		return nil, fmt.Errorf("%s is of kind %s, which cannot be encoded; use numbers, strings, or slices and structs of them", place, t.Kind())
	case opBytes:
		c.sawBytes = true
	case opStruct:
		return c.compileFields(t, offset, place)
	case opMap:
		if o.key, err = c.compile(t.Key(), 0, "the key of "+place); err != nil {
			return nil, err
		}
		o.elem, err = c.compile(t.Elem(), 0, place+"[…]")
	case opArray, opSlice:
		o.elem, err = c.compile(t.Elem(), 0, place+"[…]")
	case opPointer:
		o.elem, err = c.compile(t.Elem(), 0, place)
	}
	return program{o}, err
}

func (c *compiler) compileFields(t reflect.Type, offset uintptr, place string) (program, error) {
	var p program
	for field := range t.Fields() {
		steps, err := c.compile(field.Type, offset+field.Offset, place+"."+field.Name)
		if err != nil {
			return nil, err
		}
		switch tag := field.Tag.Get("mr"); tag {
		case "":
			p = append(p, steps...)
		case "desc":
			p = append(p, op{kind: opDescending, elem: steps})
		default:
			return nil, fmt.Errorf(`%s.%s has the tag mr:%q; the only one is mr:"desc"`, place, field.Name, tag)
		}
	}
	return p, nil
}

// schema names fields but not types: renaming a type is harmless, swapping two fields is not.
func schema(t reflect.Type) string {
	switch kindOf(t) {
	case opString, opBytes:
		return "bytes"
	case opTime:
		return "time"
	case opBinaryMarshaler, opTextMarshaler:
		return t.String()
	case opByteArray, opArray:
		return fmt.Sprintf("[%d]%s", t.Len(), schema(t.Elem()))
	case opSlice:
		return "[]" + schema(t.Elem())
	case opPointer:
		return "*" + schema(t.Elem())
	case opMap:
		return "map[" + schema(t.Key()) + "]" + schema(t.Elem())
	case opStruct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, strings.TrimSpace(field.Name+" "+schema(field.Type)+" "+field.Tag.Get("mr")))
		}
		return "{" + strings.Join(fields, "; ") + "}"
	case opInt:
		return fmt.Sprint("int", t.Bits())
	case opUint:
		return fmt.Sprint("uint", t.Bits())
	default:
		return t.Kind().String()
	}
}
