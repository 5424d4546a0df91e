package operate

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/trigger"
)

func (a app) next() *cobra.Command {
	const most = 1_000_000
	var reading scheduleText
	var after moment
	var n int
	cmd := &cobra.Command{
		Use:   "next EXPR",
		Short: "Print the next times of a schedule",
		Long: "Print the next times of a schedule. Piped, that is one RFC 3339 time a line, and none if it never fires.\n\n" +
			scheduleHelp + "\n\n" + timeHelp + "\nOne without an offset is in the schedule's zone.",
		Example: examples(`quartzctl next "0 30 2 L * ?" --zone Europe/Berlin`,
			`quartzctl next "0 0 9 * * 1-5" --dialect spring --after 2027-03-01 --count 10`),
		Args:              one,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			schedule := reading.read(args[0]).AssumeIn(reading.zone)
			if err := schedule.Err(); err != nil {
				return cli.Usagef("%w", err)
			}
			if n < 1 || n > most {
				return cli.Usagef("--count must be from 1 to 1,000,000")
			}
			from, err := after.in(schedule.Location())
			if err != nil {
				return err
			}
			from = cmp.Or(from, time.Now().Truncate(time.Second))
			return a.printSlots(schedule, from, schedule.Preview(from, n))
		},
	}
	reading.addFlags(cmd)
	timeFlag(cmd, &after, ahead, "after", "print times later than `TIME` (default now)")
	cmd.Flags().IntVarP(&n, "count", "n", 5, "print `N` times")
	return cmd
}

type slot struct {
	Time time.Time `json:"time"`
}

func (a app) printSlots(schedule trigger.Schedule, from time.Time, times []time.Time) error {
	columns := cli.Columns[slot]{Row: func(s slot) []cli.Cell { return cli.Cells(cli.Timestamp(s.Time)) }}
	if a.Terminal && !a.JSON() {
		a.Printf("%s\n", schedule.Describe())
		if _, err := (trigger.Timeline{Schedule: schedule}).First(from); len(times) == 0 && errors.Is(err, trigger.ErrNeverFires) {
			a.Printf("%v", err)
			return nil
		}
		columns.Row = func(s slot) []cli.Cell {
			return cli.Cells(cli.Timestamp(s.Time), s.Time.Format("Mon 2 Jan 15:04 MST"), a.Time(s.Time))
		}
	}
	slots := make([]slot, len(times))
	for i, t := range times {
		slots[i].Time = t
	}
	return cli.List(a.Env, "times to come", columns, cli.Items(slots))
}
