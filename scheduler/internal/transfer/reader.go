package transfer

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// reader reads a dump's lines, however a shell or an editor has ended and encoded them.
type reader struct {
	lines  *bufio.Scanner
	number int
	text   []byte
	sum    hash.Hash // of the lines before text
	counts Counts
}

func newReader(r io.Reader) *reader {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLine)
	return &reader{lines: lines, sum: sha256.New(), counts: Counts{}}
}

// scan moves to the next line that is not blank, or gives io.EOF.
func (r *reader) scan() error {
	if len(r.text) > 0 {
		r.sum.Write(r.text)
		r.sum.Write([]byte{'\n'})
	}
	for r.lines.Scan() {
		r.number++
		if r.text = bytes.TrimSpace(r.lines.Bytes()); len(r.text) > 0 {
			return nil
		}
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d of the dump is %w: the limit is 32 MiB", r.number+1, model.ErrTooLarge)
	case err != nil:
		return fmt.Errorf("reading the dump: %w", err)
	}
	return io.EOF
}

func (r *reader) invalid(format string, args ...any) error {
	return fmt.Errorf("%w dump: line %d: %s", model.ErrInvalid, r.number, fmt.Sprintf(format, args...))
}

func (r *reader) header() (h header, err error) {
	switch err := r.scan(); {
	case errors.Is(err, io.EOF):
		return h, fmt.Errorf("%w dump: it is empty", model.ErrInvalid)
	case err != nil:
		return h, err
	case bytes.HasPrefix(r.text, []byte("\x1f\x8b")):
		return h, r.invalid("it is compressed with gzip")
	case json.Unmarshal(r.text, &h) != nil || h.Format != formatName:
		return h, r.invalid("it does not start as an export does")
	case h.Version != version:
		return h, r.invalid("it has version %d, and this release reads version %d", h.Version, version)
	}
	return h, nil
}

// next returns the next row or, once it has made sure that the dump is whole, the end.
func (r *reader) next() (l line[json.RawMessage], err error) {
	if err := r.scan(); errors.Is(err, io.EOF) {
		return l, r.invalid("it is cut short after this line")
	} else if err != nil {
		return l, err
	}
	if err := json.Unmarshal(r.text, &l); err != nil {
		return l, r.invalid("it is cut short or damaged: %v", err)
	}
	if l.End == nil {
		r.counts[l.Table]++
		return l, nil
	}
	maps.DeleteFunc(l.End.Rows, func(_ string, rows int64) bool { return rows == 0 })
	switch {
	case !maps.Equal(l.End.Rows, r.counts):
		return l, r.invalid("it should have the rows %v, but has %v", l.End.Rows, r.counts)
	case l.End.SHA256 != hex.EncodeToString(r.sum.Sum(nil)):
		return l, r.invalid("the checksum does not match, so it was edited or damaged")
	}
	if err := r.scan(); err == nil {
		return l, r.invalid("it goes on after its end")
	} else if !errors.Is(err, io.EOF) {
		return l, err
	}
	return l, nil
}
