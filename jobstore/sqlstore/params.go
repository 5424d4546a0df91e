package sqlstore

import (
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// given returns nil for a zero value, which leaves its section out of a query.
func given[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

func givenList(values dialect.Vector) any {
	if values.Len() == 0 {
		return nil
	}
	return values
}

func givenLimit(limit int) any { return given(max(0, limit)) }

// pastPrefix returns the least valid text that sorts after all keys with a prefix.
func pastPrefix(prefix string) string {
	const longestKey = 512
	stem := strings.TrimRight(prefix, string(utf8.MaxRune))
	if stem == "" {
		return strings.Repeat(string(utf8.MaxRune), longestKey/utf8.UTFMax+1)
	}
	last, size := utf8.DecodeLastRuneInString(stem)
	for last++; !utf8.ValidRune(last); {
		last++
	}
	return stem[:len(stem)-size] + string(last)
}

// withPrefix sets @name and @past_name, unless the prefix is empty.
func withPrefix(params dialect.Params, name, prefix string) dialect.Params {
	if prefix != "" {
		params[name], params["past_"+name] = prefix, pastPrefix(prefix)
	}
	return params
}

func withPage(params dialect.Params, page jobstore.Page) dialect.Params {
	params["after"], params["limit"] = given(page.After), givenLimit(page.Limit)
	return withPrefix(params, "prefix", page.Prefix)
}

func withSubject(params dialect.Params, subject jobstore.Subject, after jobstore.Position, limit int) dialect.Params {
	maps.Copy(params, dialect.Params{
		"kind": given(subject.Kind), "job": given(subject.Job), "trigger": given(subject.Trigger), "limit": givenLimit(limit),
	})
	if after != (jobstore.Position{}) {
		params["at"], params["id"], params["token"] = after.At, after.ID, after.Token
	}
	return withPrefix(params, "prefix", subject.Prefix)
}

// subjectIndex names the index of the history or the misfires that suits a subject.
func subjectIndex(subject jobstore.Subject, otherwise string) string {
	switch {
	case subject.Trigger != "":
		return "trigger"
	case subject.Job != "":
		return "job"
	}
	return otherwise
}

// isOnlyPrefix reports whether a subject has a prefix, and nothing that [subjectIndex] has an index for.
func isOnlyPrefix(subject jobstore.Subject) bool {
	return subject.Prefix != "" && subjectIndex(subject, "") == ""
}

func rangeParams(r jobstore.Range) dialect.Params {
	return dialect.Params{"queue": r.Queue, "from": r.From, "to": r.To, "limit": max(0, r.Limit)}
}
