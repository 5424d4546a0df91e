package quartz

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxXML      = 64 << 20
	maxElements = 2_000_000
)

// element has its name in lower case and without a namespace.
type element struct {
	name     string
	line     int
	text     []byte
	children []*element
}

func (e *element) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", e.line, fmt.Errorf(format, args...))
}

func (e *element) unexpectedIn(parent *element) error {
	return e.errorf("<%.80s> does not belong in <%s>", e.name, parent.name)
}

// parseXML returns the root element. It expands no entities but XML's own, and so fetches nothing.
func parseXML(file io.Reader) (*element, error) {
	raw, err := io.ReadAll(io.LimitReader(file, maxXML+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxXML {
		return nil, fmt.Errorf("the file is too large: the limit is %d MiB", maxXML>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if !bytes.Equal(text, raw) || strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil // a byte-order mark overrules the declaration, as does having read this far as UTF-8
		}
		return charset.NewReaderLabel(label, input)
	}
	open := []*element{{}}
	for elements := 0; elements <= maxElements; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			if len(open[0].children) != 1 {
				return nil, errors.New("the file is not one XML document")
			}
			return open[0].children[0], nil
		} else if err != nil {
			return nil, err
		}
		switch current := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			child := &element{name: strings.ToLower(token.Name.Local)}
			child.line, _ = decoder.InputPos()
			current.children, open = append(current.children, child), append(open, child)
			elements++
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			current.text = append(current.text, token...)
		}
	}
	return nil, fmt.Errorf("the file is too large: the limit is %d elements", maxElements)
}

// fields reads an element whose children each come at most once. It keeps the first fault.
type fields struct {
	*element
	err error
}

func fieldsOf(e *element, known ...string) *fields {
	f := &fields{element: e}
	for _, child := range e.children {
		switch {
		case !slices.Contains(known, child.name):
			f.err = child.unexpectedIn(e)
		case f.child(child.name) != child:
			f.err = child.errorf("<%s> is given twice", child.name)
		case len(child.children) > 0 && child.name != "job-data-map":
			f.err = child.children[0].unexpectedIn(child)
		default:
			continue
		}
		break
	}
	return f
}

func (f *fields) child(name string) *element {
	if i := slices.IndexFunc(f.children, func(e *element) bool { return e.name == name }); i >= 0 {
		return f.children[i]
	}
	return nil
}

func (f *fields) fail(name string, err error) {
	if err != nil && f.err == nil {
		f.err = cmp.Or(f.child(name), f.element).errorf("<%s>: %w", name, err)
	}
}

func (f *fields) text(name string) string {
	return string(bytes.TrimSpace(cmp.Or(f.child(name), &element{}).text))
}

func (f *fields) required(name string) string {
	text := f.text(name)
	if text == "" {
		f.fail(name, errors.New("it is missing"))
	}
	return text
}

func (f *fields) number(name string, otherwise int64) int64 {
	text := f.text(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		f.fail(name, fmt.Errorf("%.40q is not a whole number", text))
	}
	return n
}

// flag refuses 1, which XML means as true and Quartz reads as false.
func (f *fields) flag(name string) bool {
	text := strings.ToLower(f.text(name))
	if !slices.Contains([]string{"", "0", "false", "true"}, text) {
		f.fail(name, fmt.Errorf("%.40q is not true or false", text))
	}
	return text == "true"
}
