// Package crontab turns a crontab, as Vixie cron and its heirs read it, into a manifest.
package crontab

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
	"github.com/quartzite/quartzite/trigger"
)

const maxSize = 1 << 20

// ErrNeedsFlag is wrapped by the error for a file that cannot be read without being told more.
var ErrNeedsFlag = errors.New("a flag is needed")

// Form says whether lines have a user column.
type Form int

// The forms. UnknownForm is read as UserForm, unless a line looks otherwise.
const (
	UnknownForm Form = iota
	UserForm
	SystemForm
)

// Options say what a crontab does not.
type Options struct {
	Name string
	// Zone is for lines under no CRON_TZ.
	Zone string
	Form Form
	// Home returns a user's home folder. The empty name is the crontab's owner.
	Home func(user string) (string, error)
}

// Finding is a line that was left out, or that needs attention. It never quotes a command or a value.
type Finding struct {
	Line    int
	Refused bool
	Reason  string
}

type converter struct {
	Options
	line      int
	comment   string
	variables map[string]string
	// variableBytes is their size, and size that of the jobs so far, each of which repeats them.
	variableBytes, size int
	names               map[string]int
	jobs                []manifest.Job
	users               []string       // of each job
	userLines           map[string]int // where each first appears
	findings            []Finding
}

// Convert returns a manifest that has been checked to load.
func Convert(file io.Reader, options Options) ([]byte, []Finding, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSize+1))
	if err != nil {
		return nil, nil, err
	}
	if len(text) > maxSize {
		return nil, nil, fmt.Errorf("the file is too large: the limit is %d MiB", maxSize>>20)
	}
	c := &converter{Options: options, variables: map[string]string{}, names: map[string]int{}, userLines: map[string]int{}}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))) {
		c.line++
		if err := c.readLine(strings.TrimSpace(line)); errors.Is(err, ErrNeedsFlag) {
			return nil, nil, fmt.Errorf("line %d: %w", c.line, err)
		} else if err != nil {
			c.findings = append(c.findings, Finding{c.line, true, err.Error()})
		}
		if c.size > manifest.MaxSize {
			return nil, nil, fmt.Errorf("the manifest would be too large: the limit is %d MiB", manifest.MaxSize>>20)
		}
	}
	if c.placeUsers(); len(c.jobs) == 0 {
		return nil, c.findings, errors.New("it has no line that runs a command on a schedule")
	}
	yaml, err := (&manifest.File{Name: c.Name, Jobs: c.jobs}).Marshal()
	if err == nil {
		_, err = manifest.Parse("the manifest", yaml)
	}
	return yaml, c.findings, err
}

func (c *converter) note(format string, args ...any) {
	c.findings = append(c.findings, Finding{Line: c.line, Reason: fmt.Sprintf(format, args...)})
}

func (c *converter) readLine(line string) error {
	comment := c.comment
	switch c.comment = ""; {
	case line == "":
		c.comment = comment
		return nil
	case line[0] == '#':
		c.comment = description(line)
		return nil
	case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
		return errors.New("it is not UTF-8 text; save the file as UTF-8")
	}
	if name, value, ok := cutVariable(line); ok {
		c.set(name, value)
		return c.checkZone(name, value)
	}
	e, err := parseEntry(line, c.Form)
	if err != nil {
		return err
	}
	return c.add(e, comment)
}

func (c *converter) set(name, value string) {
	switch upper := strings.ToUpper(name); {
	case upper != name && (upper == "CRON_TZ" || upper == "SHELL"):
		c.note("cron heeds only %s, in capitals, so this is an ordinary variable", upper)
	case name == "TZ":
		c.note("TZ is passed to the commands, and does not set the schedules' zone; CRON_TZ does")
	case name == "MAILTO" && value != "":
		c.note("no mail is sent; a command's output is kept with its run")
	}
	if old, wasSet := c.variables[name]; wasSet {
		c.variableBytes -= len(name) + len(old)
	}
	c.variables[name] = value
	c.variableBytes += len(name) + len(value)
}

// checkZone looks at a variable that has been set. A value that is no zone may hold a whole command, so it is not quoted.
func (c *converter) checkZone(name, value string) error {
	if name != "CRON_TZ" || value == "" || value == c.Zone {
		return nil
	}
	if _, err := trigger.LoadZone(value); err != nil {
		return errors.New("CRON_TZ takes an IANA zone, such as Europe/Berlin, and nothing else on its line")
	}
	c.note("the lines below go by CRON_TZ, as in cronie; if they ran under Debian's cron, which ignores it, remove it")
	return nil
}

func (c *converter) add(e entry, comment string) error {
	zone := cmp.Or(c.variables["CRON_TZ"], c.Zone)
	if zone == "" {
		return fmt.Errorf("%w: it is under no CRON_TZ, so name the zone of cron's host with --zone", ErrNeedsFlag)
	}
	if _, err := trigger.LoadZone(zone); err != nil {
		return errors.New("the CRON_TZ above it is not a zone")
	}
	if _, err := (trigger.Timeline{Schedule: trigger.UnixCron(e.schedule).In(zone)}).First(time.Now()); err != nil {
		return err
	}
	delay, err := strconv.ParseUint(cmp.Or(c.variables["RANDOM_DELAY"], "0"), 10, 16)
	if err != nil {
		return errors.New("the RANDOM_DELAY above it is not a number of minutes")
	}
	dir := c.variables["HOME"]
	if dir == "" {
		if dir, err = c.Home(e.user); err != nil {
			c.note("its user has no home folder on this host, so it runs in the node's; set dir, or use --home")
		}
	}
	if wrapsAround(e.schedule) {
		c.note("a range whose end is before its start wraps around here, which it does not in most crons")
	}
	if strings.Contains(e.command+e.stdin, `\\`) {
		c.note(`\\ reaches the shell as it is; Debian's cron would pass a single backslash`)
	}
	name := c.Name + "/" + programOf(e.command)
	if c.names[name]++; c.names[name] > 1 {
		name += "/" + strconv.Itoa(c.names[name])
	}
	env := maps.Clone(c.variables)
	maps.DeleteFunc(env, func(name, _ string) bool {
		return slices.Contains([]string{"CRON_TZ", "RANDOM_DELAY", "MAILTO", "MAILFROM"}, name) && !strings.Contains(e.command, name)
	})
	c.jobs = append(c.jobs, manifest.Job{
		Name: name, Description: comment,
		Timing:  manifest.Timing{Cron: e.schedule, Zone: zone, Misfire: "skip", Jitter: manifest.Duration(time.Duration(delay) * time.Minute)},
		Overlap: "allow", Retries: new(0), AtMostOnce: true,
		Command: manifest.Command{cmp.Or(c.variables["SHELL"], "/bin/sh"), "-c", e.command}, Dir: dir, Env: env, Stdin: e.stdin,
	})
	const perVariable = 8 // bytes of indentation and punctuation
	c.size += c.variableBytes + perVariable*len(env)
	c.users = append(c.users, e.user)
	c.userLines[e.user] = cmp.Or(c.userLines[e.user], c.line)
	return nil
}

// placeUsers keeps one user's commands from running as another, since a node runs all of its own as itself.
func (c *converter) placeUsers() {
	if c.Form != SystemForm {
		return
	}
	several := len(c.userLines) > 1
	for i, user := range c.users {
		if several {
			c.jobs[i].Labels = []string{"user:" + user}
		}
	}
	for user, line := range c.userLines {
		reason := "commands run as the node's user, so run quartzctl serve as " + user
		if several {
			reason += " with --label user:" + user + "; no other node takes that user's jobs"
		}
		c.findings = append(c.findings, Finding{Line: line, Reason: reason})
	}
	slices.SortStableFunc(c.findings, func(a, b Finding) int { return a.Line - b.Line })
}
