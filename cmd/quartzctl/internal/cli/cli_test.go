package cli

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const hostile = "a\x1b[2J\u009b\x7f\u202e\r\nb\tc\xff 日本"

func TestTextIsSafeOnATerminal(t *testing.T) {
	assert.Equal(t, `a\x1b[2J\u009b\x7f\u202e\r\nb\tc\xff 日本`, Line(hostile))
	assert.Equal(t, `a\x1b[2J\u009b\x7f\u202e`+"\nb\tc"+`\xff 日本`, Lines(hostile))
}

func TestJSONIsSafeAndKeepsItsMeaning(t *testing.T) {
	var out strings.Builder
	require.NoError(t, writeJSON(&out, hostile))
	assert.False(t, strings.ContainsFunc(strings.TrimSuffix(out.String(), "\n"), unsafe))
	var back string
	require.NoError(t, json.Unmarshal([]byte(out.String()), &back))
	assert.Equal(t, strings.ToValidUTF8(hostile, "\ufffd"), back)
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		`unknown "postgres://app:a b/c@d@db/app"`: `unknown "postgres://app:xxxxx@db/app"`,
		"postgres://db/app?Password=a&x=1":        "postgres://db/app?Password=xxxxx&x=1",
		"host=db password='a b' user=app":         "host=db password=xxxxx user=app",
		"app:secret@tcp(db:3306)/app":             "app:xxxxx@tcp(db:3306)/app",
		"postgres://app@db:5432/app":              "postgres://app@db:5432/app",
		"sqlite:/data/quartz.db":                  "sqlite:/data/quartz.db",
	} {
		assert.Equal(t, want, redact(text))
	}
}

func TestColumnsAlignByWidthOnScreen(t *testing.T) {
	var out strings.Builder
	table := (&Env{Stdout: &out, Color: true}).Table("KEY", "STATE", "NOTE")
	require.NoError(t, table.Row(Cell{Text: "日本語"}, Cell{"failed", Bad}, Cell{}))
	require.NoError(t, table.Flush())
	assert.Equal(t, "\x1b[1mKEY\x1b[22m     \x1b[1mSTATE\x1b[22m   \x1b[1mNOTE\x1b[22m\n日本語  \x1b[31mfailed\x1b[0m  -\n", out.String())
}

func TestListStreamsAndKeepsWhatCameBeforeAnError(t *testing.T) {
	var out strings.Builder
	broken := errors.New("broken")
	err := List(&Env{Stdout: &out}, "rows", Columns[string]{Row: func(s string) []Cell { return Cells(s) }}, func(yield func(string, error) bool) {
		for range heldRows + 1 {
			yield("x", nil)
		}
		assert.Equal(t, heldRows, strings.Count(out.String(), "\n"))
		yield("", broken)
	})
	assert.ErrorIs(t, err, broken)
	assert.Equal(t, heldRows+1, strings.Count(out.String(), "\n"))
}

func TestTimesAreRelativeOnlyOnATerminal(t *testing.T) {
	soon := time.Now().Add(150 * time.Minute)
	assert.Equal(t, "in 2 hours", (&Env{Terminal: true}).Time(soon))
	assert.Equal(t, soon.Format(time.RFC3339Nano), (&Env{}).Time(soon))
}

func TestConfirmNeedsAYes(t *testing.T) {
	for answer, confirmed := range map[string]bool{"y\n": true, "YES\r\n": true, "\n": false, "": false, "no\n": false} {
		env := &Env{Stdin: strings.NewReader(answer), Stderr: &strings.Builder{}, Interactive: true}
		assert.Equal(t, confirmed, env.Confirm(t.Context(), false, "Delete?") == nil, "%q", answer)
	}
}
