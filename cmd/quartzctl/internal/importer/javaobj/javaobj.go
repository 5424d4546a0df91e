// Package javaobj parses Java's object serialisation into plain values. It loads no class and runs nothing.
package javaobj

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf16"
)

// MaxSize is the most bytes that a stream may have.
const MaxSize = 4 << 20

const (
	maxDepth   = 100 // of nested objects, and of a class's ancestors
	maxValues  = 500_000
	baseHandle = 0x7e0000
)

// The tags and class flags of the stream protocol.
const (
	tagNull = 0x70 + iota
	tagReference
	tagClassDesc
	tagObject
	tagString
	tagArray
	tagClass
	tagBlockData
	tagEndBlockData
	_
	tagLongBlockData
	_
	tagLongString
	tagProxyClassDesc
	tagEnum

	hasWriteMethod = 0x01
	externalizable = 0x04
	hasBlockData   = 0x08
)

// String is the class of a string.
const String = "java.lang.String"

var magic = []byte{0xac, 0xed, 0, 5}

// Value is an object, an array or a primitive. Java's null is nil. Values may refer to each other in a circle.
type Value struct {
	// Class is the name of the class, or a primitive's code, such as "I".
	Class string
	// Text is a string, or the name of an enum's constant.
	Text string
	// Int is an integer, a character or a boolean, and Float a float or a double.
	Int   int64
	Float float64
	// Fields are those of the class and its ancestors.
	Fields map[string]*Value
	// Items and Data are the objects and the bytes that an array holds or that the class wrote for itself.
	Items []*Value
	Data  []byte

	describes *class
}

// Field returns the value at a path of field names, or nil.
func (v *Value) Field(path ...string) *Value {
	for _, name := range path {
		if v == nil {
			return nil
		}
		v = v.Fields[name]
	}
	return v
}

type class struct {
	name    string
	flags   byte
	fields  []field
	lineage []*class // from the oldest ancestor to itself; nil until the description is complete
}

type field struct {
	code byte
	name string
}

// IsStream reports whether data starts as serialised objects do.
func IsStream(data []byte) bool { return bytes.HasPrefix(data, magic) }

// Parse returns the first object of a stream. Time and memory are bounded by the stream's size.
func Parse(data []byte) (*Value, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the serialised object is too large: the limit is %d MiB", MaxSize>>20)
	}
	if !IsStream(data) {
		return nil, errors.New("it is not a serialised Java object")
	}
	p := &parser{rest: data[len(magic):]}
	if v := p.value(); p.err == nil {
		return v, nil
	}
	return nil, fmt.Errorf("the serialised Java object cannot be read: %w", p.err)
}

// parser keeps its first error, after which every read gives zero and every loop ends.
type parser struct {
	rest          []byte
	handles       []*Value
	depth, values int
	err           error
}

func (p *parser) fail(format string, args ...any) {
	if p.rest = nil; p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *parser) take(n uint64) []byte {
	if n > uint64(len(p.rest)) {
		p.fail("it is cut short")
		return nil
	}
	taken := p.rest[:n:n]
	p.rest = p.rest[n:]
	return taken
}

func (p *parser) uint(size uint64) (n uint64) {
	for _, b := range p.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

// text reads Java's modified UTF-8, which encodes UTF-16 units one by one.
func (p *parser) text(lengthSize uint64) string {
	b := p.take(p.uint(lengthSize))
	units := make([]uint16, 0, len(b))
	for len(b) > 0 {
		switch {
		case b[0] < 0x80:
			units, b = append(units, uint16(b[0])), b[1:]
		case b[0]>>5 == 0b110 && len(b) > 1:
			units, b = append(units, uint16(b[0]&0x1f)<<6|uint16(b[1]&0x3f)), b[2:]
		case b[0]>>4 == 0b1110 && len(b) > 2:
			units, b = append(units, uint16(b[0]&0x0f)<<12|uint16(b[1]&0x3f)<<6|uint16(b[2]&0x3f)), b[3:]
		default:
			p.fail("it has malformed text")
			return ""
		}
	}
	return string(utf16.Decode(units))
}

func (p *parser) count(n int) {
	if p.values += n; p.values > maxValues {
		p.fail("it has more than %d values", maxValues)
	}
}

func (p *parser) remember(v *Value) *Value {
	p.handles = append(p.handles, v)
	return v
}

func (p *parser) value() *Value {
	if p.depth++; p.depth > maxDepth {
		p.fail("it is nested more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	p.count(1)
	switch tag := p.uint(1); tag {
	case tagNull:
	case tagReference:
		if i := p.uint(4) - baseHandle; i < uint64(len(p.handles)) {
			return p.handles[i]
		}
		p.fail("it refers to an object that it lacks")
	case tagString:
		return p.remember(&Value{Class: String, Text: p.text(2)})
	case tagLongString:
		return p.remember(&Value{Class: String, Text: p.text(8)})
	case tagClassDesc, tagProxyClassDesc:
		return p.description(tag == tagProxyClassDesc)
	case tagClass:
		return p.remember(&Value{Class: "java.lang.Class", Text: p.class().name})
	case tagEnum:
		v := p.remember(&Value{Class: p.class().name})
		if name := p.value(); name != nil {
			v.Text = name.Text
		}
		return v
	case tagArray:
		return p.array()
	case tagObject:
		return p.object()
	default:
		p.fail("it has the unknown tag %#x", tag)
	}
	return nil
}

func (p *parser) class() *class { return p.classOf(p.value()) }

func (p *parser) classOf(v *Value) *class {
	if v == nil || v.describes == nil || v.describes.lineage == nil {
		p.fail("the description of a class is missing")
		return &class{}
	}
	return v.describes
}

func (p *parser) description(proxy bool) *Value {
	c := &class{name: "a proxy"}
	v := p.remember(&Value{Class: "java.io.ObjectStreamClass", describes: c})
	if proxy {
		for n := p.uint(4); n > 0 && p.err == nil; n-- {
			p.text(2)
		}
	} else {
		c.name = p.text(2)
		p.take(8) // the serial version
		c.flags = byte(p.uint(1))
		for n := p.uint(2); n > 0 && p.err == nil; n-- {
			f := field{byte(p.uint(1)), p.text(2)}
			if c.fields = append(c.fields, f); isObject(f.code) {
				p.value() // the name of its type
			}
		}
	}
	p.written(&Value{})
	var ancestors []*class
	if parent := p.value(); parent != nil {
		ancestors = p.classOf(parent).lineage
	}
	if p.count(len(ancestors)); len(ancestors) >= maxDepth {
		p.fail("a class has more than %d ancestors", maxDepth)
	}
	c.lineage = append(slices.Clone(ancestors), c)
	return v
}

// written reads what a class wrote for itself.
func (p *parser) written(into *Value) {
	for len(p.rest) > 0 && p.rest[0] != tagEndBlockData {
		switch p.rest[0] {
		case tagBlockData:
			p.take(1)
			into.Data = append(into.Data, p.take(p.uint(1))...)
		case tagLongBlockData:
			p.take(1)
			into.Data = append(into.Data, p.take(p.uint(4))...)
		default:
			into.Items = append(into.Items, p.value())
		}
	}
	p.take(1)
}

func (p *parser) object() *Value {
	c := p.class()
	v := p.remember(&Value{Class: c.name, Fields: map[string]*Value{}})
	if c.flags&externalizable != 0 {
		if c.flags&hasBlockData == 0 {
			p.fail("only %.200s itself can read its data", c.name)
		}
		p.written(v)
		return v
	}
	p.count(len(c.lineage))
	for _, ancestor := range c.lineage {
		for i := 0; i < len(ancestor.fields) && p.err == nil; i++ {
			v.Fields[ancestor.fields[i].name] = p.typed(ancestor.fields[i].code)
		}
		if ancestor.flags&hasWriteMethod != 0 {
			p.written(v)
		}
	}
	return v
}

func isObject(code byte) bool { return code == 'L' || code == '[' }

func (p *parser) sizeOf(code byte) uint64 {
	switch code {
	case 'B', 'Z':
		return 1
	case 'C', 'S':
		return 2
	case 'I', 'F':
		return 4
	case 'J', 'D':
		return 8
	}
	p.fail("it has the unknown type %q", code)
	return 1
}

func (p *parser) typed(code byte) *Value {
	if isObject(code) {
		return p.value()
	}
	p.count(1)
	v, size := &Value{Class: string(rune(code))}, p.sizeOf(code)
	switch bits, unused := p.uint(size), 64-8*size; code {
	case 'F':
		v.Float = float64(math.Float32frombits(uint32(bits)))
	case 'D':
		v.Float = math.Float64frombits(bits)
	case 'C':
		v.Int = int64(bits)
	default:
		v.Int = int64(bits<<unused) >> unused
	}
	return v
}

func (p *parser) array() *Value {
	v := p.remember(&Value{Class: p.class().name})
	switch n := p.uint(4); {
	case len(v.Class) < 2:
		p.fail("an array has no type")
	case isObject(v.Class[1]):
		for ; n > 0 && p.err == nil; n-- {
			v.Items = append(v.Items, p.value())
		}
	default:
		v.Data = p.take(n * p.sizeOf(v.Class[1]))
	}
	return v
}
