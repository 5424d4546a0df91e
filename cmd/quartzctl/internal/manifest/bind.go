package manifest

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// binder fills the file's types from YAML nodes. Unlike the library's decoder it keeps every field's line,
// knows which job a fault is in, and takes text as written, so that 0800 or no stay what they are.
type binder struct {
	path string
	// budget is how much more text aliases may stand for.
	budget int
	// aliases counts the aliases being expanded, whose nesting also bounds a cycle of them.
	aliases int
	subject string
	fields  map[reflect.Type]map[string]reflect.StructField
}

func newBinder(path string) *binder {
	return &binder{path: path, budget: MaxSize, fields: map[reflect.Type]map[string]reflect.StructField{}}
}

func (b *binder) errorf(n *yaml.Node, format string, args ...any) error {
	return &Error{Path: b.path, Line: n.Line, Subject: b.subject, Err: fmt.Errorf(format, args...)}
}

// follow calls use with a node, or with what it is an alias of.
func (b *binder) follow(n *yaml.Node, use func(*yaml.Node) error) error {
	const nodeCost, deepest = 4, 32
	if b.aliases > 0 {
		if b.budget -= nodeCost + len(n.Value); b.budget < 0 {
			return b.errorf(n, "aliases stand for too much text: the limit is %d MiB", MaxSize>>20)
		}
	}
	if n.Kind != yaml.AliasNode {
		return use(n)
	}
	if b.aliases == deepest {
		return b.errorf(n, "alias %.40q contains itself, or aliases are nested more than %d deep", n.Value, deepest)
	}
	b.aliases++
	defer func() { b.aliases-- }()
	return b.follow(n.Alias, use)
}

func (b *binder) bind(name string, n *yaml.Node, out reflect.Value) error {
	return b.follow(n, func(n *yaml.Node) error {
		if out.Kind() == reflect.Pointer {
			out.Set(reflect.New(out.Type().Elem()))
			out = out.Elem()
		}
		switch out.Kind() {
		case reflect.Struct:
			return b.bindStruct(name, n, out)
		case reflect.Map:
			return b.bindMap(name, n, out)
		case reflect.Slice:
			return b.bindList(name, n, out)
		}
		if err := setScalar(n, out); err != nil {
			return b.errorf(n, "%s: %w", name, err)
		}
		return nil
	})
}

func setScalar(n *yaml.Node, out reflect.Value) error {
	if n.Kind != yaml.ScalarNode {
		return errors.New("it must be a single value; put text that starts with { or [ in quotes")
	}
	if text, ok := reflect.TypeAssert[encoding.TextUnmarshaler](out.Addr()); ok {
		return text.UnmarshalText([]byte(n.Value))
	}
	word := strings.ToLower(strings.TrimSpace(n.Value))
	switch out.Kind() {
	case reflect.String:
		if n.Tag == "!" || n.Style&yaml.TaggedStyle != 0 && n.ShortTag() != "!!str" {
			return fmt.Errorf("YAML reads %.40q as a tag; put text that starts with ! in quotes", n.Tag)
		}
		out.SetString(n.Value)
	case reflect.Bool:
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: word}).Decode(out.Addr().Interface()) != nil {
			return fmt.Errorf("%.40q is not true or false", n.Value)
		}
	default:
		number, err := strconv.ParseInt(word, 10, 32)
		if err != nil {
			return fmt.Errorf("%.40q is not a whole number of up to 32 bits", n.Value)
		}
		out.SetInt(number)
	}
	return nil
}

func (b *binder) bindList(name string, n *yaml.Node, out reflect.Value) error {
	items := n.Content
	switch {
	case n.Kind == yaml.ScalarNode && out.Type() == reflect.TypeFor[Command]():
		var line string
		err := b.bind(name, n, reflect.ValueOf(&line).Elem())
		out.Set(reflect.ValueOf(shellCommand(line)))
		return err
	case n.Kind == yaml.ScalarNode && out.Type().Elem().Kind() != reflect.Struct:
		items = []*yaml.Node{n}
	case n.Kind != yaml.SequenceNode:
		return b.errorf(n, `%s must be a list, with "- " before each item`, name)
	}
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		if err := b.bind(name, item, out.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func shellCommand(line string) Command {
	if runtime.GOOS == "windows" {
		return Command{"cmd", "/C", line}
	}
	return Command{"/bin/sh", "-c", line}
}

func (b *binder) bindMap(name string, n *yaml.Node, out reflect.Value) error {
	out.Set(reflect.MakeMap(out.Type()))
	return b.eachEntry(name, n, func(key string) string { return key }, map[string]int{}, func(key string, _, value *yaml.Node) error {
		item := reflect.New(out.Type().Elem()).Elem()
		if item.Type() == reflect.TypeFor[Calendar]() {
			defer b.enter("calendar", key)()
		}
		err := b.bind(fmt.Sprintf("%s: %.40q", name, key), value, item)
		out.SetMapIndex(reflect.ValueOf(key), item)
		return err
	})
}

func (b *binder) bindStruct(name string, n *yaml.Node, out reflect.Value) error {
	if out.Type() == reflect.TypeFor[Job]() {
		defer b.enter("job", nameIn(n))()
	}
	fields, here := b.fieldsOf(out.Type()), place{b.path, b.subject, n.Line, map[string]int{}}
	out.Addr().Interface().(interface{ setPlace(place) }).setPlace(here)
	return b.eachEntry(name, n, fieldName, here.lines, func(key string, keyNode, value *yaml.Node) error {
		field, known := fields[key]
		switch {
		case !known && strings.HasPrefix(key, "x_") && out.Type() == reflect.TypeFor[File]():
			return nil // a home for anchors
		case !known:
			return b.errorf(keyNode, "unknown field %.60q%s", keyNode.Value, suggest(key, maps.Keys(fields)))
		case isBlank(value) && key != "description" && key != "stdin" && key != "body":
			return b.errorf(keyNode, "%s has no value", key)
		}
		return b.bind(key, value, out.FieldByIndex(field.Index))
	})
}

// eachEntry visits a mapping's own entries and then those that it merges with "<<", except for keys that
// are already in lines, where it notes each key's line.
func (b *binder) eachEntry(name string, n *yaml.Node, normalize func(string) string, lines map[string]int, visit func(key string, keyNode, value *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode {
		return b.errorf(n, `%s: expected fields of the form "name: value"`, name)
	}
	var merged []*yaml.Node
	own := make(map[string]int, len(n.Content)/2)
	for i := 0; i < len(n.Content); i += 2 {
		keyNode, value := n.Content[i], n.Content[i+1]
		var key string
		if err := b.bind("a field's name", keyNode, reflect.ValueOf(&key).Elem()); err != nil {
			return err
		}
		key = normalize(key)
		if first := own[key]; first > 0 {
			return b.errorf(keyNode, "%.60q is given twice, first on line %d", key, first)
		}
		own[key] = keyNode.Line
		switch {
		case key == "<<" && value.Kind == yaml.SequenceNode:
			merged = value.Content
		case key == "<<":
			merged = []*yaml.Node{value}
		case lines[key] == 0:
			lines[key] = keyNode.Line
			if err := visit(key, keyNode, value); err != nil {
				return err
			}
		}
	}
	for _, source := range merged {
		if err := b.follow(source, func(n *yaml.Node) error { return b.eachEntry("<<", n, normalize, lines, visit) }); err != nil {
			return err
		}
	}
	return nil
}

// enter names what the following faults are in, until the returned function is called.
func (b *binder) enter(what, name string) (leave func()) {
	if name != "" {
		b.subject = fmt.Sprintf("%s %.200q", what, name)
	}
	return func() { b.subject = "" }
}

func (b *binder) fieldsOf(t reflect.Type) map[string]reflect.StructField {
	if b.fields[t] == nil {
		b.fields[t] = map[string]reflect.StructField{}
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
				b.fields[t][name] = field
			}
		}
	}
	return b.fields[t]
}

// fieldName lets a field be typed in any letter case, and with hyphens or spaces for underscores.
func fieldName(key string) string {
	return strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(key, "-", "_"))), "_")
}

// nameIn finds a job's name before its other fields are read, so that their faults can name it.
func nameIn(job *yaml.Node) string {
	for i := 0; i+1 < len(job.Content); i += 2 {
		if fieldName(job.Content[i].Value) == "name" {
			return strings.TrimSpace(job.Content[i+1].Value)
		}
	}
	return ""
}

func isBlank(n *yaml.Node) bool {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return n.Kind == yaml.ScalarNode && (strings.TrimSpace(n.Value) == "" || n.ShortTag() == "!!null")
}
