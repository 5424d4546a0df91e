// Package docs_test holds the manual to the product: its Go compiles, its commands and manifests are
// valid, and its links resolve.
package docs_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// page is a Markdown file.
type page struct {
	path   string
	source []byte
	root   ast.Node
}

// block is a fenced block of code.
type block struct {
	path     string
	line     int // of its first line of code
	language string
	text     string
}

func (b block) String() string { return fmt.Sprintf("%s:%d", b.path, b.line) }

func parsePage(path string, source []byte) page {
	return page{path, source, goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	return source
}

func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := filepath.Glob(pattern)
		require.NoError(t, err)
		paths = append(paths, matches...)
	}
	require.NotEmpty(t, paths, patterns)
	return paths
}

// dependOnSource keeps "go test" from answering out of its cache once code has changed that only a child
// process reads. The cache goes by the folders that a test lists, with their files' times and sizes.
func dependOnSource(t *testing.T) {
	t.Helper()
	require.NoError(t, filepath.WalkDir("..", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	}))
}

// eachPage runs a subtest for each page of the manual.
func eachPage(t *testing.T, test func(*testing.T, page)) {
	t.Helper()
	for _, path := range glob(t, "../*.md", "*.md", "examples/*.md") {
		t.Run(path, func(t *testing.T) { test(t, parsePage(path, read(t, path))) })
	}
}

// find returns the nodes of one type at or below a node, in order.
func find[N ast.Node](node ast.Node) (found []N) {
	if match, ok := node.(N); ok {
		found = append(found, match)
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		found = append(found, find[N](child)...)
	}
	return found
}

func (p page) blocks(languages ...string) (blocks []block) {
	for _, fence := range find[*ast.FencedCodeBlock](p.root) {
		if language := string(fence.Language(p.source)); slices.Contains(languages, language) {
			line := 2 + bytes.Count(p.source[:fence.Info.Segment.Start], []byte("\n"))
			blocks = append(blocks, block{p.path, line, language, string(fence.Lines().Value(p.source))})
		}
	}
	return blocks
}

// sample returns a page of blocks, with which a test shows that a check can fail.
func sample(language string, blocks ...string) page {
	var source []byte
	for _, code := range blocks {
		source = fmt.Appendf(source, "```%s\n%s\n```\n", language, code)
	}
	return parsePage("sample.md", source)
}
