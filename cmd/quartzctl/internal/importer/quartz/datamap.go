package quartz

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/importer/javaobj"
)

// readData reads a JOB_DATA column, in whichever of its two forms.
func readData(stored []byte) data {
	var d data
	switch {
	case len(stored) == 0:
	case len(stored) > javaobj.MaxSize:
		d.err = fmt.Errorf("it is too large: the limit is %d MiB", javaobj.MaxSize>>20)
	case javaobj.IsStream(stored):
		d.values, d.err = readSerialised(stored)
	default:
		d.values, d.err = readProperties(stored)
	}
	if d.err != nil {
		d.err = fmt.Errorf("its data map: %w", d.err)
	}
	return d
}

// surrogates finds the pairs of escapes that the properties library would decode one by one, and so lose.
var surrogates = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

func readProperties(stored []byte) (map[string]json.RawMessage, error) {
	// Java escapes all but printable ASCII, so anything else was written by something whose encoding is unknown.
	if slices.ContainsFunc(stored, func(b byte) bool { return b == 0 || b >= utf8.RuneSelf }) {
		return nil, errors.New("it is neither a serialised Java object nor properties as Java writes them, in ASCII with \\u escapes")
	}
	text := surrogates.ReplaceAllFunc(stored, func(escapes []byte) []byte {
		var character string
		if len(escapes) == len(`\\`) || json.Unmarshal(fmt.Appendf(nil, `"%s"`, escapes), &character) != nil {
			return escapes
		}
		return []byte(character)
	})
	loaded, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(text)
	if err != nil {
		return nil, err
	}
	values := map[string]json.RawMessage{}
	for name, value := range loaded.Map() {
		values[name] = jsonText(value)
	}
	return values, nil
}

func jsonText(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // any string can be
	return quoted
}

func readSerialised(stored []byte) (map[string]json.RawMessage, error) {
	v, err := javaobj.Parse(stored)
	if err != nil || v == nil {
		return nil, err
	}
	if v.Class == "org.quartz.JobDataMap" {
		v = v.Field("map")
	}
	if v == nil || len(v.Items)%2 != 0 || !slices.Contains([]string{"java.util.HashMap", "java.util.LinkedHashMap", "java.util.TreeMap"}, v.Class) {
		return nil, errors.New("it is not a map")
	}
	values, size := map[string]json.RawMessage{}, 0
	for pair := range slices.Chunk(v.Items, 2) {
		if pair[0] == nil || pair[0].Class != javaobj.String {
			return nil, errors.New("it has a key that is not a string")
		}
		name := pair[0].Text
		if values[name], err = jsonOf(pair[1]); err != nil {
			return nil, fmt.Errorf("%.200q: %w", name, err)
		}
		// Many entries can refer to one long string.
		if size += len(name) + len(values[name]); size > javaobj.MaxSize {
			return nil, fmt.Errorf("it is too large: the limit is %d MiB", javaobj.MaxSize>>20)
		}
	}
	return values, nil
}

func jsonOf(v *javaobj.Value) (json.RawMessage, error) {
	if v == nil {
		return json.RawMessage("null"), nil
	}
	class := strings.TrimPrefix(v.Class, "java.lang.")
	if boxed := v.Field("value"); boxed != nil && class != v.Class {
		switch class {
		case "Boolean":
			return json.Marshal(boxed.Int != 0)
		case "Byte", "Short", "Integer", "Long":
			return json.Marshal(boxed.Int)
		case "Float":
			return json.Marshal(float32(boxed.Float))
		case "Double":
			return json.Marshal(boxed.Float)
		case "Character":
			return jsonText(string(rune(boxed.Int))), nil
		}
	}
	switch scale := v.Field("scale"); {
	case v.Class == javaobj.String:
		return jsonText(v.Text), nil
	case v.Class == "java.math.BigInteger":
		return decimal(v, 0)
	case v.Class == "java.math.BigDecimal" && scale != nil:
		return decimal(v.Field("intVal"), scale.Int)
	}
	return nil, fmt.Errorf("it is a %.200s, not a string, a number or a boolean", v.Class)
}

// decimal writes a BigInteger divided by ten to the power of scale.
func decimal(integer *javaobj.Value, scale int64) (json.RawMessage, error) {
	const most = 1000
	sign, magnitude := integer.Field("signum"), integer.Field("magnitude")
	if sign == nil || magnitude == nil || len(magnitude.Data) > most || scale > most || scale < -most {
		return nil, errors.New("the number is damaged, or has thousands of digits")
	}
	n := new(big.Int).SetBytes(magnitude.Data)
	if sign.Int < 0 {
		n.Neg(n)
	}
	exact, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", n, -scale)) // the exponent is within bounds
	return json.RawMessage(exact.FloatString(int(max(scale, 0)))), nil
}
