package model

import (
	"bytes"
	"encoding/json"
	"sync"
)

// strictDecoder is kept for reuse: making one costs more than decoding typical arguments.
type strictDecoder struct {
	input bytes.Reader
	json  *json.Decoder
}

var strictDecoders = sync.Pool{New: func() any {
	d := &strictDecoder{}
	d.json = json.NewDecoder(&d.input)
	d.json.DisallowUnknownFields()
	return d
}}

// DecodeStrictly decodes users' JSON, and refuses a field that T lacks. Empty text changes nothing.
func DecodeStrictly[T any](text []byte, into *T) error {
	if len(text) == 0 {
		return nil
	}
	d := strictDecoders.Get().(*strictDecoder)
	d.input.Reset(text)
	start := d.json.InputOffset()
	err := d.json.Decode(into)
	if err == nil && d.json.InputOffset()-start == int64(len(text)) { // nothing is left over for the next user
		d.input.Reset(nil)
		strictDecoders.Put(d)
	}
	return err
}
