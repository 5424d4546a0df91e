package quartz

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"
)

var errNoDetails = errors.New("the row with its schedule is missing")

// Read returns the scheduler's definitions as they were at one instant. It tells progress how many rows it has read.
func (d *Database) Read(ctx context.Context, progress func(rows int)) (*Definitions, error) {
	all := &Definitions{Source: d.source, calendars: map[string][]byte{}, checkIns: map[string]checkIn{}}
	schedules := map[key]details{}
	tables := []struct {
		name  string
		visit func(*row)
	}{
		{"scheduler_state", func(r *row) { all.checkIns[r.text("instance_name")] = readCheckIn(r) }},
		{"job_details", func(r *row) { all.jobs = append(all.jobs, readJob(r)) }},
		{"simple_triggers", func(r *row) {
			schedules[r.key("trigger")] = details{interval: r.number("repeat_interval"), repeats: r.number("repeat_count"), fired: r.number("times_triggered")}
		}},
		{"cron_triggers", func(r *row) {
			schedules[r.key("trigger")] = details{cron: r.text("cron_expression"), zone: r.text("time_zone_id")}
		}},
		{"simprop_triggers", func(r *row) { schedules[r.key("trigger")] = readProperty(r) }},
		{"triggers", func(r *row) { all.triggers = append(all.triggers, readTrigger(r, schedules)) }},
		{"calendars", func(r *row) { all.calendars[r.text("calendar_name")] = bytes.Clone(r.bytes("calendar")) }},
		{"paused_trigger_grps", func(r *row) { all.pausedGroups = append(all.pausedGroups, r.text("trigger_group")) }},
		{"fired_triggers", func(r *row) {
			// An ACQUIRED row is a slot that has not fired, and is still its trigger's next.
			if r.text("state") == "EXECUTING" {
				all.firings = append(all.firings, firing{r.text("entry_id"), r.key("trigger"), r.key("job"), r.instant("sched_time"), r.flag("requests_recovery")})
			}
		}},
	}
	rows := 0
	err := d.read(ctx, func(tx *sql.Tx) error {
		for _, table := range tables {
			if err := d.eachOwn(ctx, tx, table.name, func(r *row) {
				if rows++; rows%5000 == 0 {
					progress(rows)
				}
				table.visit(r)
			}); err != nil {
				return err
			}
		}
		return nil
	})
	slices.SortFunc(all.jobs, func(a, b job) int { return a.compare(b.key) })
	slices.SortFunc(all.triggers, func(a, b quartzTrigger) int { return a.compare(b.key) })
	slices.SortFunc(all.firings, func(a, b firing) int { return strings.Compare(a.id, b.id) })
	slices.Sort(all.pausedGroups)
	return all, err
}

func (k key) compare(other key) int {
	return cmp.Or(strings.Compare(k.group, other.group), strings.Compare(k.name, other.name))
}

func readCheckIn(r *row) checkIn {
	return checkIn{r.instant("last_checkin_time"), time.Duration(r.number("checkin_interval")) * time.Millisecond}
}

func readJob(r *row) job {
	return job{
		key: r.key("job"), description: r.text("description"), class: r.text("job_class_name"), data: readData(r.bytes("job_data")),
		durable: r.flag("is_durable"), exclusive: r.flag("is_nonconcurrent"),
		updatesData: r.flag("is_update_data"), wantsRecovery: r.flag("requests_recovery"),
	}
}

// readProperty reads a row of a calendar or daily interval. The two use its second string differently, so it goes in
// both places until the type is known.
func readProperty(r *row) details {
	return details{
		unit: r.text("str_prop_1"), interval: r.number("int_prop_1"), fired: r.number("int_prop_2"), repeats: r.number("long_prop_1"),
		zone: r.text("str_prop_2"), days: r.text("str_prop_2"), window: r.text("str_prop_3"),
		skipsGaps: r.flag("bool_prop_1") && r.flag("bool_prop_2"),
	}
}

func readTrigger(r *row, schedules map[key]details) quartzTrigger {
	t := quartzTrigger{
		key: r.key("trigger"), job: r.key("job"), description: r.text("description"), calendar: r.text("calendar_name"),
		state: r.text("trigger_state"), kind: r.text("trigger_type"), priority: r.number("priority"), misfire: r.number("misfire_instr"),
		start: time.UnixMilli(r.number("start_time")).UTC(), end: r.instant("end_time"),
		next: r.instant("next_fire_time"), last: r.instant("prev_fire_time"), data: readData(r.bytes("job_data")),
	}
	var found bool
	if t.details, found = schedules[t.key]; !found && t.kind != "BLOB" {
		t.err = errNoDetails
	}
	if t.kind == dailyType {
		t.zone = ""
	}
	return t
}
