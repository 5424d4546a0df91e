package dashboard

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/gorilla/schema"
)

// A decoder only caches what it has learnt of types.
var valuesDecoder = schema.NewDecoder()

// decodeValues fills in a struct from a query or form. Empty values count as absent, and an unknown name
// is an error, so that a misspelt filter does not select everything.
func decodeValues[T any](values url.Values, into *T) error {
	given := maps.Clone(values)
	maps.DeleteFunc(given, func(_ string, texts []string) bool { return slices.Equal(texts, []string{""}) })
	err := valuesDecoder.Decode(into, given)
	faults, ok := errors.AsType[schema.MultiError](err)
	if !ok {
		return err
	}
	name := slices.Min(slices.Collect(maps.Keys(faults)))
	if fault, ok := errors.AsType[schema.ConversionError](faults[name]); ok {
		if fault.Type.String() == "time.Time" {
			return invalid(name, "%.80q is not a time such as 2027-03-01T09:00:00Z", values.Get(name))
		}
		return invalid(name, "%.80q is not a valid %s", values.Get(name), fault.Type.Kind())
	}
	return invalid("parameter", "%.80q is not known here", name)
}

// decodeQuery refuses a malformed query, of which URL.Query would drop a part.
func decodeQuery[T any](r *http.Request, into *T) error {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return invalid("query", "%v", err)
	}
	return decodeValues(values, into)
}

func decodeForm[T any](r *http.Request, into *T) error {
	if err := r.ParseForm(); err != nil {
		return bodyError(err)
	}
	return decodeValues(r.PostForm, into)
}

// decodeBody reads one JSON value, whatever the Content-Type. An empty body leaves the zero value.
func decodeBody[T any](r *http.Request, into *T) error {
	text, err := io.ReadAll(r.Body)
	if err != nil {
		return bodyError(err)
	}
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF"))); len(text) == 0 {
		return nil
	}
	if err := decodeStrictly(text, into); err != nil {
		return bodyError(err)
	}
	return nil
}

func decodeStrictly[T any](text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if decoder.InputOffset() < int64(len(text)) {
		return errors.New("there is more after the JSON value")
	}
	return nil
}

// oneOrMany is an object, or an array of them.
type oneOrMany[T any] []T

func (m *oneOrMany[T]) UnmarshalJSON(text []byte) error {
	if text[0] == '[' {
		return decodeStrictly(text, (*[]T)(m))
	}
	*m = make([]T, 1)
	return decodeStrictly(text, &(*m)[0])
}
