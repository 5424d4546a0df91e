package crontab

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// entry is a line that runs a command.
type entry struct{ schedule, user, command, stdin string }

var (
	variable = regexp.MustCompile(`^(?:"([^"=]+)"|'([^'=]+)'|([^\s\p{Z}='"]+))[\s\p{Z}]*=(.*)$`)
	userName = regexp.MustCompile(`^[\pL\d_][\pL\d_.@-]{0,63}\$?$`)
	// serviceUsers are names that a system crontab often has, and that are no program's.
	serviceUsers = []string{"root", "nobody", "daemon", "www-data", "apache", "deploy", "ubuntu", "ec2-user"}
)

// cutVariable reads NAME = value. Matching quotes around either are dropped, and nothing is expanded.
func cutVariable(line string) (name, value string, ok bool) {
	parts := variable.FindStringSubmatch(line)
	if parts == nil {
		return "", "", false
	}
	value = strings.TrimSpace(parts[4])
	if last := len(value) - 1; last > 0 && (value[0] == '"' || value[0] == '\'') && value[last] == value[0] {
		value = value[1:last]
	}
	return parts[1] + parts[2] + parts[3], value, true
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

func parseEntry(line string, form Form) (entry, error) {
	var e entry
	rest := strings.TrimPrefix(line, "-") // which tells cronie not to log the run
	if !strings.ContainsAny(rest[:min(1, len(rest))], "0123456789*@~") {
		return e, errors.New("it is not a comment, a variable or a schedule with a command")
	}
	fields := make([]string, 5)
	if rest[0] == '@' {
		fields = fields[:1]
	}
	for i := range fields {
		fields[i], rest = cutWord(rest)
	}
	e.schedule = strings.ToLower(strings.Join(fields, " "))
	switch first, command := cutWord(rest); {
	case e.schedule == "@reboot":
		return e, errors.New("@reboot has no schedule; start the command with the host's service manager")
	case strings.Trim(first, "*?/,-0123456789") == "" && first != "":
		return e, errors.New("it has more than five time fields")
	case form == SystemForm && !userName.MatchString(first):
		return e, errors.New("no user's name follows the schedule; if the file has no user column, use --system=false")
	case form == SystemForm:
		e.user, rest = first, command
	case form == UnknownForm && command != "" && slices.Contains(serviceUsers, first):
		return e, fmt.Errorf("%w: %q looks like a user column; add --system if it is one, or --system=false", ErrNeedsFlag, first)
	}
	if e.command, e.stdin = cutInput(rest); strings.TrimSpace(e.command) == "" {
		return e, errors.New("it has no command, or fewer than five time fields")
	}
	return e, nil
}

// cutInput splits a command at its first bare %. What follows is its input, in which each further one ends a line.
func cutInput(text string) (command, stdin string) {
	lines := strings.NewReplacer(`\\`, `\\`, `\%`, "%", "%", "\n").Replace(text)
	if command, stdin, _ = strings.Cut(lines, "\n"); stdin != "" && !strings.HasSuffix(stdin, "\n") {
		stdin += "\n"
	}
	return command, stdin
}

var numberRange = regexp.MustCompile(`(\d+)-(\d+)`)

func wrapsAround(schedule string) bool {
	return slices.ContainsFunc(numberRange.FindAllStringSubmatch(schedule, -1), func(ends []string) bool {
		from, _ := strconv.Atoi(ends[1]) // the schedule has been checked
		to, _ := strconv.Atoi(ends[2])
		return to < from
	})
}

var (
	// preamble is what often comes before the program that matters: a test or a change of folder, and variables.
	preamble = regexp.MustCompile(`^(?:(?:cd|test|\[|\.|source|sleep)\s[^&|;]*(?:&&|\|\||;)|\w+=(?:"[^"]*"|'[^']*'|[^\s"'\\])*\s|[({\s])*`)
	program  = regexp.MustCompile(`^[\pL\pM\d_][\pL\pM\d_.+-]{0,40}$`)
)

// programOf names a job. Names are stored, so it takes nothing from arguments, which may be secrets.
func programOf(command string) string {
	word, _ := cutWord(command[len(preamble.FindString(command)):])
	if word = path.Base(strings.TrimRight(word, ";")); program.MatchString(word) {
		return word
	}
	return "job"
}

// description returns a comment's text, unless it is a heading of the columns, or a line that was commented out,
// whose command must not reach the database.
func description(comment string) string {
	const longest = 1000
	text := strings.TrimSpace(strings.Trim(comment, "#"))
	first, _ := cutWord(text)
	_, _, isVariable := cutVariable(text)
	if isVariable || strings.ContainsAny(first, "*@|") || strings.Trim(first, "0123456789,/-=") == "" ||
		strings.HasPrefix(strings.Join(strings.Fields(text), " "), "m h dom") || len(text) > longest || !utf8.ValidString(text) {
		return ""
	}
	return text
}
