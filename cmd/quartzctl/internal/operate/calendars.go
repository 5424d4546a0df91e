package operate

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger/calendar"
)

func (a app) calendars() *cobra.Command {
	remove := a.verb(&cobra.Command{
		Use: "delete NAME...", Aliases: []string{"rm"}, Short: "Delete a calendar that no trigger uses", Example: examples("quartzctl calendars delete holidays"),
	}, calendarNames, "calendar", "deleted", func(client *scheduler.Client) keyAction { return client.Calendars().Delete })
	return noun("calendars", "List and define the calendars that exclude slots", a.listCalendars(), a.showCalendar(), a.putCalendar(), remove)
}

func calendarNames(ctx context.Context, client *scheduler.Client, prefix string) iter.Seq2[string, error] {
	return keysOf(client.Calendars().List(ctx, prefix), func(c scheduler.StoredCalendar) string { return c.Name })
}

func (a app) listCalendars() *cobra.Command {
	l := newListing("List calendars by name", examples("quartzctl calendars list"))
	l.RunE = a.run(func(ctx context.Context, client *scheduler.Client, _ []string) error {
		return cli.List(a.Env, "calendars", cli.Columns[scheduler.StoredCalendar]{
			Headers: []string{"NAME", "UPDATED", "MANIFEST", "MEANING"},
			Row: func(c scheduler.StoredCalendar) []cli.Cell {
				meaning := cli.Cell{Text: brief(c.Calendar.Describe())}
				if c.Problem != "" {
					meaning = cli.Cell{Text: brief("broken: " + c.Problem), Style: cli.Bad}
				}
				return append(cli.Cells(c.Name, a.Time(c.Updated), c.Manifest), meaning)
			},
		}, first(l.limit, client.Calendars().List(ctx, l.group)))
	})
	return l.Command
}

func (a app) showCalendar() *cobra.Command {
	return a.showCommand("NAME", "Show a calendar", "quartzctl calendars show holidays", calendarNames,
		func(ctx context.Context, client *scheduler.Client, args []string) error {
			c, err := client.Calendars().Get(ctx, args[0])
			if err != nil {
				return err
			}
			return a.show(c, text("Name", c.Name), problem(c.Problem), text("Rules", c.Calendar.String()), text("Meaning", c.Calendar.Describe()),
				text("Manifest", c.Manifest), text("Updated", a.FullTime(c.Updated)))
		})
}

func (a app) putCalendar() *cobra.Command {
	var file, zone string
	cmd := &cobra.Command{
		Use:        "put NAME [RULE...]",
		SuggestFor: []string{"create", "edit", "update"},
		Short:      "Store a calendar, new or not",
		Long: `Store a calendar, and move the next slot of every trigger that uses it. It excludes what any of its rules does:

  annual 01-01,12-25
  monthly 1,15
  weekly SAT,SUN
  holiday 2027-03-26,2027-03-29
  daily 22:00-06:00
  daily outside 09:00-17:00
  cron * * 0-7 ? * *`,
		Example: examples(`quartzctl calendars put weekends "weekly SAT,SUN" --zone Europe/Berlin`,
			`quartzctl calendars put closed "weekly SAT,SUN" --ics holidays.ics --zone Europe/Berlin`),
		ValidArgsFunction: a.complete(calendarNames),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || file == "" && strings.TrimSpace(strings.Join(args[1:], "")) == "" {
				return errors.New("give a NAME, and at least one RULE or --ics")
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, client *scheduler.Client, args []string) error {
			rules := args[1:]
			if file != "" {
				holidays, err := manifest.ReadHolidays(a.Open, file)
				if err != nil {
					return err
				}
				rules = append(rules, holidays.String())
			}
			cal, err := calendar.Parse(strings.Join(rules, "; "))
			cal = cal.In(zone)
			if err := cmp.Or(err, cal.Err()); err != nil {
				return cli.Usagef("%w", err)
			}
			progress := a.Progress("Moving the slots of its triggers")
			err = client.Calendars().Put(ctx, args[0], cal)
			if progress.Done(); err != nil {
				return err
			}
			return a.done("calendar", "stored", args[0])
		}),
	}
	cmd.Flags().StringVar(&file, "ics", "", "also exclude the days of the events in an iCalendar `FILE`")
	cmd.Flags().StringVarP(&zone, "zone", "z", "", "the time `ZONE` of its days and hours (default UTC)")
	return cmd
}
