package pgstore

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// pgx's codecs box every element of an array, which costs more than the server's work on it.
// The store has three column types, so it reads and writes them itself.

// placeholder states the type, so that no round trip is needed to ask for it.
func placeholder(n int, value any) string {
	return "$" + strconv.Itoa(n) + "::" + typeName(value)
}

func typeName(value any) string {
	switch value := value.(type) {
	case int64:
		return "bigint"
	case []byte:
		return "bytea"
	case []place:
		return "tid[]"
	case dialect.Vector:
		return typeName(value.Arg(0)) + "[]"
	}
	return "text"
}

func encodeBinary(value any) []byte {
	switch value := value.(type) {
	case int64:
		return binary.BigEndian.AppendUint64(nil, uint64(value))
	case string:
		return append([]byte{}, value...) // nil would be NULL
	case []place:
		out := arrayHeader(pgtype.TIDOID, len(value), len(value)*len(place{}))
		for _, at := range value {
			out = append(binary.BigEndian.AppendUint32(out, uint32(len(at))), at[:]...)
		}
		return out
	case dialect.Vector:
		switch {
		case value.Texts != nil:
			return encodeArray(pgtype.TextOID, value.Texts)
		case value.Blobs != nil:
			return encodeArray(pgtype.ByteaOID, value.Blobs)
		}
		out := arrayHeader(pgtype.Int8OID, len(value.Ints), 8*len(value.Ints))
		for _, number := range value.Ints {
			out = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(out, 8), uint64(number))
		}
		return out
	}
	return append([]byte{}, value.([]byte)...)
}

func encodeArray[T string | []byte](elementType uint32, values []T) []byte {
	size := 0
	for _, value := range values {
		size += len(value)
	}
	out := arrayHeader(elementType, len(values), size)
	for _, value := range values {
		out = append(binary.BigEndian.AppendUint32(out, uint32(len(value))), value...)
	}
	return out
}

// arrayHeader starts an array, with room for elements that have size bytes in all.
func arrayHeader(elementType uint32, length, size int) []byte {
	const dimensions, hasNulls, firstIndex = 1, 0, 1
	fields := [...]uint32{dimensions, hasNulls, elementType, uint32(length), firstIndex}
	out := make([]byte, 0, 4*(len(fields)+length)+size)
	for _, field := range fields {
		out = binary.BigEndian.AppendUint32(out, field)
	}
	return out
}

var elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// arrayLiteral returns the text form of an array that is not empty.
func arrayLiteral(values dialect.Vector) string {
	var out []byte
	for _, number := range values.Ints {
		out = strconv.AppendInt(append(out, ','), number, 10)
	}
	for _, text := range values.Texts {
		out = append(append(append(out, `,"`...), elementEscaper.Replace(text)...), '"')
	}
	for _, blob := range values.Blobs {
		out = append(hex.AppendEncode(append(out, `,"\\x`...), blob), '"')
	}
	out[0] = '{'
	return string(append(out, '}'))
}

// binaryRow reads a row in binary form.
type binaryRow struct {
	values [][]byte
	texts  []string // the latest text of each column, which the next row often repeats
	next   int
}

func (r *binaryRow) reset(values [][]byte) {
	r.values, r.next = values, 0
	if r.texts == nil {
		r.texts = make([]string, len(values))
	}
}

func (r *binaryRow) value() []byte {
	r.next++
	return r.values[r.next-1]
}

func (r *binaryRow) Int() int64 { return decodeInt(r.value()) }

func (r *binaryRow) Text() string {
	text := &r.texts[r.next]
	if value := r.value(); *text != string(value) {
		*text = string(value)
	}
	return *text
}

func (r *binaryRow) Bytes() []byte {
	if value := r.value(); len(value) > 0 {
		return bytes.Clone(value)
	}
	return nil
}

func decodeInt(value []byte) int64 {
	switch len(value) {
	case 8:
		return int64(binary.BigEndian.Uint64(value))
	case 4:
		return int64(int32(binary.BigEndian.Uint32(value)))
	}
	return 0
}
