package cli

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// unsafe reports whether a terminal would act on a character, rather than show it.
func unsafe(r rune) bool {
	return unicode.IsControl(r) || r >= '\u061c' && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// replaceUnsafe rewrites each unsafe character, other than those in keep, and each byte that is not UTF-8.
func replaceUnsafe(text, keep string, rewrite func(character string) string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if unsafe(r) && !strings.ContainsRune(keep, r) || r == utf8.RuneError && size == 1 {
			out.WriteString(text[copied:i])
			out.WriteString(rewrite(text[i : i+size]))
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func spell(character string) string { return strings.Trim(strconv.QuoteToASCII(character), `"`) }

// Line returns text as one line that is safe on a terminal, with control characters spelled out as in Go.
func Line(text string) string { return replaceUnsafe(text, "", spell) }

// Lines is Line that keeps line breaks and tabs.
func Lines(text string) string {
	return replaceUnsafe(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t", spell)
}

// passwords matches what comes before and after one: in a URL, in the MySQL driver's own form, and as a parameter.
var passwords = []*regexp.Regexp{
	regexp.MustCompile(`(:/+[^:/\s]*:).*(@)`),
	regexp.MustCompile(`(\w:)[^\s/]+(@(?:tcp|unix)\()`),
	regexp.MustCompile(`(?i)(password=)(?:'[^']*'|[^&\s"]+)()`),
}

// redact hides the passwords of any database URLs in text. It errs towards hiding too much.
func redact(text string) string {
	for _, password := range passwords {
		text = password.ReplaceAllString(text, "${1}xxxxx${2}")
	}
	return text
}
