package docs_test

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/yuin/goldmark/ast"
)

func TestLinksResolve(t *testing.T) {
	eachPage(t, func(t *testing.T, p page) { assert.NoError(t, p.checkLinks()) })
}

func TestBrokenLinksAreFound(t *testing.T) {
	check := func(link string) error {
		return parsePage("sample.md", []byte("# The `next` step, *soon*\n# Twice\n# Twice\n"+link)).checkLinks()
	}
	assert.NoError(t, check("[a](#the-next-step-soon) [b](#twice-1) [c](telemetry.md#health) [d](https://example.com/x.md)"))
	for _, link := range []string{"[a](missing.md)", "![a](missing.png)", "[a](#twice-2)", "[a](telemetry.md#missing)"} {
		assert.Error(t, check(link), link)
	}
}

func (p page) checkLinks() error {
	var targets []string
	for _, link := range find[*ast.Link](p.root) {
		targets = append(targets, string(link.Destination))
	}
	for _, image := range find[*ast.Image](p.root) {
		targets = append(targets, string(image.Destination))
	}
	var errs []error
	for _, target := range targets {
		if err := p.follow(target); err != nil {
			errs = append(errs, fmt.Errorf("link to %s: %w", target, err))
		}
	}
	return errors.Join(errs...)
}

func (p page) follow(target string) error {
	link, err := url.Parse(target)
	if err != nil || link.IsAbs() {
		return err
	}
	if link.Path != "" {
		path := filepath.Join(filepath.Dir(p.path), link.Path)
		if _, err := os.Stat(path); err != nil || filepath.Ext(path) != ".md" {
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		p = parsePage(path, source)
	}
	if link.Fragment != "" && !slices.Contains(p.anchors(), link.Fragment) {
		return errors.New("no such heading")
	}
	return nil
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// anchors names the headings as GitHub does.
func (p page) anchors() (anchors []string) {
	for _, heading := range find[*ast.Heading](p.root) {
		var title []byte
		for _, words := range find[*ast.Text](heading) {
			title = append(title, words.Value(p.source)...)
		}
		base := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(string(title)), ""), " ", "-")
		anchor := base
		for i := 1; slices.Contains(anchors, anchor); i++ {
			anchor = fmt.Sprintf("%s-%d", base, i)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}
