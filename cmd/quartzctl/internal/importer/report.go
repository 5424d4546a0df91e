package importer

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/importer/quartz"
	"github.com/quartzite/quartzite/scheduler"
)

// summary is the last line of an import's output. Jobs, Triggers and Calendars count what is now as Quartz has it.
type summary struct {
	Source    string `json:"source"`
	DryRun    bool   `json:"dry_run"`
	Jobs      int    `json:"jobs"`
	Triggers  int    `json:"triggers"`
	Calendars int    `json:"calendars"`
	Resumed   int    `json:"resumed"`
	Left      int    `json:"left"`
	Dropped   int    `json:"dropped"`
	Refused   int    `json:"refused"`
	Notes     int    `json:"notes"`
}

// listedOutcomes are in the order of printing, so that the worst end up next to the summary.
var listedOutcomes = []scheduler.AdoptOutcome{scheduler.AdoptLeft, scheduler.AdoptDropped, quartz.Note, scheduler.AdoptRefused}

var findingColumns = cli.Columns[scheduler.Adopted]{
	Headers: []string{"OUTCOME", "WHAT", "KEY", "REASON"},
	Row: func(f scheduler.Adopted) []cli.Cell {
		cells := cli.Cells(string(f.Outcome), string(f.Subject), f.Key, f.Reason)
		if f.Outcome == scheduler.AdoptRefused {
			cells[0].Style = cli.Bad
		}
		return cells
	},
}

func (s *summary) count(f scheduler.Adopted) {
	switch f.Outcome {
	case scheduler.AdoptLeft:
		s.Left++
	case scheduler.AdoptDropped:
		s.Dropped++
	case scheduler.AdoptRefused:
		s.Refused++
	case quartz.Note:
		s.Notes++
	case scheduler.AdoptResumed:
		s.Resumed++
		s.Triggers++
	case scheduler.AdoptStored:
		switch f.Subject {
		case "job":
			s.Jobs++
		case "trigger":
			s.Triggers++
		case "calendar":
			s.Calendars++
		}
	}
}

func report(env *cli.Env, plan *quartz.Plan, outcomes []scheduler.Adopted) error {
	s := summary{Source: plan.Adoption.Source, DryRun: plan.Adoption.DryRun}
	findings := slices.Concat(plan.Findings, outcomes)
	for _, f := range findings {
		s.count(f)
	}
	findings = slices.DeleteFunc(findings, func(f scheduler.Adopted) bool { return !slices.Contains(listedOutcomes, f.Outcome) })
	slices.SortStableFunc(findings, func(a, b scheduler.Adopted) int {
		return cmp.Or(slices.Index(listedOutcomes, a.Outcome)-slices.Index(listedOutcomes, b.Outcome), cmp.Compare(a.Subject, b.Subject))
	})
	listing := cli.NewListing(env, findingColumns)
	for _, f := range findings {
		if err := listing.Add(f); err != nil {
			return err
		}
	}
	verb := "Imported"
	if s.DryRun {
		verb = "Dry run: would import"
	}
	count := func(n int) string { return humanize.Comma(int64(n)) }
	if err := cmp.Or(listing.Flush(), env.Report(s, "%s %s, %s (%s resumed, %s paused) and %s from %s; %s left alone, %s dropped, %s refused.",
		verb, english.Plural(s.Jobs, "job", ""), english.Plural(s.Triggers, "trigger", ""), count(s.Resumed), count(s.Triggers-s.Resumed),
		english.Plural(s.Calendars, "calendar", ""), s.Source, count(s.Left), count(s.Dropped), count(s.Refused))); err != nil {
		return err
	}
	if !plan.Adoption.Resume && !s.DryRun && s.Triggers > 0 {
		env.Notef("Once Quartz has stopped, run this again with the same flags and --cut-over.")
	}
	if s.Refused > 0 {
		return cli.ErrReported
	}
	return nil
}
