package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// MaxSize is the most bytes that a manifest may have, and the most that its aliases may add.
const MaxSize = 16 << 20

// Load reads and checks a manifest, without a database. A fault in it is an [*Error].
func Load(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse is [Load] for text that has been read. path is for messages, and for finding the files that it names.
func Parse(path string, text []byte) (*File, error) {
	root, fault := readDocument(text)
	if fault != nil {
		fault.Path = path
		return nil, fault
	}
	f := &File{path: path}
	if err := newBinder(path).bind("the manifest", root, reflect.ValueOf(f).Elem()); err != nil {
		return nil, err
	}
	if err := f.compile(time.Now()); err != nil {
		return nil, err
	}
	return f, nil
}

// Resolve returns the file or folder that a path in the manifest means.
func (f *File) Resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.path), path)
}

func readDocument(text []byte) (*yaml.Node, *Error) {
	if len(text) > MaxSize {
		return nil, &Error{Err: fmt.Errorf("the file is too large: the limit is %d MiB", MaxSize>>20)}
	}
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	var root *yaml.Node
	for err == nil {
		var document yaml.Node
		if err = loader.Load(&document); err != nil || isBlank(document.Content[0]) {
			continue
		}
		if root != nil {
			return nil, &Error{Line: document.Line, Err: errors.New("a second YAML document starts here, and a manifest is only one")}
		}
		root = document.Content[0]
	}
	switch {
	case !errors.Is(err, io.EOF):
		return nil, syntaxError(err, text)
	case root == nil:
		return nil, &Error{Err: errors.New("the file is empty")}
	}
	return root, nil
}

func syntaxError(err error, text []byte) *Error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Error{Err: err}
	}
	line, hint := cmp.Or(fault.Mark.Line, fault.ContextMark.Line), ""
	if fault.Stage == yaml.ReaderStage {
		line, hint = 1+bytes.Count(text[:min(fault.Mark.Index, len(text))], []byte("\n")), "; save the file as UTF-8"
	} else if lines := strings.SplitN(string(text), "\n", line+1); line > 0 && line <= len(lines) {
		hint = syntaxHint(lines[:line])
	}
	if from := fault.ContextMark.Line; hint == "" && from > 0 && from != line {
		hint = fmt.Sprintf(", %s from line %d", fault.ContextMsg, from)
	}
	return &Error{Line: line, Err: fmt.Errorf("not valid YAML: %s%s", fault.Message, hint)}
}

// syntaxHint names the usual causes for which YAML refuses the last of some lines. It never quotes one,
// since it may hold a secret.
func syntaxHint(lines []string) string {
	line := lines[len(lines)-1]
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	unbroken := slices.IndexFunc(lines, func(line string) bool {
		return strings.Contains(line, ":\u00a0") || strings.HasPrefix(strings.TrimLeft(line, " -"), "\u00a0")
	})
	switch {
	case strings.Contains(indent, "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "; remove the Markdown fence"
	case strings.Contains(line, ": *"), strings.Contains(line, ": @"):
		return "; put text that starts with * or @ in quotes"
	case unbroken >= 0:
		return fmt.Sprintf("; line %d has a no-break space where YAML needs a plain one", unbroken+1)
	}
	return ""
}
