package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Each source has a ledger of what it has brought. A trigger is held for as long as it is in the very pause
// that the ledger notes, and only held triggers are ever replaced or dropped. Its line outlives the trigger,
// so that one which was resumed, fired and went is not taken for new.

// The outcomes of adopting, besides Resumed.
const (
	Stored  = "stored"
	Left    = "left"
	Dropped = "dropped"
	Refused = "refused"
)

const (
	reasonTaken      = "its key is taken by something that this source did not bring"
	reasonGone       = "it was adopted before, and has since ended or been deleted here"
	reasonNotOffered = "the source no longer offers it"
)

// Adoption is what a source offers, checked. Package scheduler documents the fields.
type Adoption struct {
	Source       string
	Calendars    []AdoptedCalendar
	Jobs         []jobstore.Job
	Triggers     []AdoptedTrigger
	PausedGroups []string
	// Refused holds the subject and key, joined by model.Key, of each definition that failed its checks.
	Refused []string

	Resume, Recreate, DryRun bool
	Progress                 func(done, total int)
}

// AdoptedCalendar is a calendar's stored text.
type AdoptedCalendar struct{ Name, Text string }

// AdoptedTrigger is a row that has its cursor and last slot, if the source knows them.
type AdoptedTrigger struct {
	jobstore.Trigger
	Paused bool
}

// Outcome says what became of one definition.
type Outcome struct{ Subject, Key, Outcome, Reason string }

// ledgerLine is the stored note of one adopted definition.
type ledgerLine struct {
	Hash    int64            `json:"hash,omitzero"`    // of a job or calendar, as the source had it
	Version int64            `json:"version,omitzero"` // of a job, as it was stored
	Held    jobstore.Instant `json:"held,omitzero"`    // when a trigger's pause began; zero once it is over
}

type adopter struct {
	*editor
	offer    *Adoption
	ledger   map[string]ledgerLine        // by subject and key
	written  map[string]bool              // the lines to store, or if false to delete
	waiting  map[string]*jobstore.Trigger // held, and not yet stored again
	unusable map[string]bool              // by subject and key: what triggers may not use
	pausedAs []string                     // the groups that this adoption has paused
	outcomes []Outcome
	done     int
}

// Adopt stores what a source offers, and drops what it offered before and no longer does.
func Adopt(ctx context.Context, e *engine.Engine, adoption *Adoption) ([]Outcome, error) {
	var a *adopter
	rollBack := errors.New("a dry run")
	err := e.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		a = &adopter{
			editor: &editor{Desk: d}, offer: adoption,
			ledger: map[string]ledgerLine{}, written: map[string]bool{}, waiting: map[string]*jobstore.Trigger{}, unusable: map[string]bool{},
		}
		for _, id := range adoption.Refused {
			a.unusable[id] = true
		}
		for _, step := range []func(context.Context) error{
			a.readLedger, a.lockHeld, a.adoptCalendars, a.adoptJobs, a.pauseGroups, a.adoptTriggers,
			a.dropTriggers, a.dropJobs, a.dropCalendars, a.writeLedger,
		} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		if adoption.DryRun {
			return rollBack
		}
		return nil
	})
	if err != nil && !errors.Is(err, rollBack) {
		return nil, err
	}
	return a.outcomes, nil
}

func (a *adopter) readLedger(ctx context.Context) error {
	if _, err := a.LockEntries(ctx, jobstore.Mutexes, "adoptions"); err != nil {
		return err
	}
	prefix := model.Key(a.offer.Source, "")
	return a.EachEntry(ctx, jobstore.Adoptions, jobstore.EntryFilter{Page: jobstore.Page{Prefix: prefix}}, func(entries []jobstore.Entry) error {
		for _, entry := range entries {
			// A line that cannot be read holds nothing, which is the safe reading.
			a.ledger[strings.TrimPrefix(entry.Key, prefix)], _ = model.Decode[ledgerLine](entry.Value)
		}
		return nil
	})
}

func (a *adopter) writeLedger(ctx context.Context) error {
	var lines []jobstore.Entry
	var struck []string
	for _, id := range slices.Sorted(maps.Keys(a.written)) {
		if key := model.Key(a.offer.Source, id); a.written[id] {
			lines = append(lines, jobstore.Entry{Key: key, Value: []byte(model.Encode(new(a.ledger[id]))), At: a.Now})
		} else {
			struck = append(struck, key)
		}
	}
	if err := a.Entries(jobstore.Adoptions).Delete(ctx, struck); err != nil {
		return err
	}
	return a.Entries(jobstore.Adoptions).Put(ctx, lines)
}

func (a *adopter) line(subject, key string) (line ledgerLine, known bool) {
	line, known = a.ledger[model.Key(subject, key)]
	return line, known
}

func (a *adopter) enter(subject, key string, line ledgerLine) {
	if old, known := a.line(subject, key); !known || old != line {
		id := model.Key(subject, key)
		a.ledger[id], a.written[id] = line, true
	}
}

// strike notes that a definition was dropped. The source may bring it again.
func (a *adopter) strike(subject, key string) {
	a.written[model.Key(subject, key)] = false
	a.Changed(subject, Deleted, key)
}

// entered returns, in order, the keys of a subject whose lines pass a test.
func (a *adopter) entered(subject string, test func(key string, line ledgerLine) bool) []string {
	var keys []string
	prefix := model.Key(subject, "")
	for id, line := range a.ledger {
		if key, ok := strings.CutPrefix(id, prefix); ok && test(key, line) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (a *adopter) report(subject, key, outcome, reason string) {
	a.outcomes = append(a.outcomes, Outcome{subject, key, outcome, reason})
}

// refuse also keeps triggers from using whatever else has the key.
func (a *adopter) refuse(subject, key, reason string) {
	a.unusable[model.Key(subject, key)] = true
	a.report(subject, key, Refused, reason)
}

func (a *adopter) advance(n int) {
	if a.done += n; a.offer.Progress != nil {
		a.offer.Progress(a.done, len(a.offer.Jobs)+len(a.offer.Triggers))
	}
}

// eachUnheld visits, without locking them, the selected triggers that are not this adoption's to change.
func (a *adopter) eachUnheld(ctx context.Context, filter jobstore.TriggerFilter, visit func(*jobstore.Trigger)) error {
	list := func() ([]jobstore.Trigger, error) { return a.Triggers().List(ctx, filter) }
	return engine.Pages(&filter.Page, engine.TriggerKey, list, func(rows []jobstore.Trigger) error {
		for i := range rows {
			if a.waiting[rows[i].Key] == nil {
				visit(&rows[i])
			}
		}
		return nil
	})
}

func (a *adopter) anyUnheld(ctx context.Context, filter jobstore.TriggerFilter) (found bool, err error) {
	err = a.eachUnheld(ctx, filter, func(*jobstore.Trigger) { found = true })
	return found, err
}
