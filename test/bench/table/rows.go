package main

import (
	"slices"

	"github.com/quartzite/quartzite/test/dbtest"
)

// A row compares one figure of Quartzite's with the same figure of a peer's.
type row struct {
	name     string
	engine   dbtest.Engine
	workload string
	ours     driver
	peer     driver // zero if there is none
	field    string // of the JSON line
	target   target // zero if the figure is only reported
}

// A driver is the part of a command line of ../run that differs between a row's systems.
type driver struct {
	system string
	n      int
	flags  string // split at spaces
}

func quartzite(n int) driver { return driver{system: "quartzite", n: n} }
func river(n int) driver     { return driver{system: "river", n: n} }
func quartz(n int) driver    { return driver{system: "quartz", n: n} }

func (d driver) with(flags string) driver {
	d.flags = flags
	return d
}

var (
	noPeer           driver
	quartziteDefault = driver{system: "quartzite-default", n: 200_000}
	quartzBurst      = quartz(5000)
	quartzSaturated  = quartz(2000) // raise it if Quartz keeps up
)

var rows = slices.Concat(besidePeers, underLoad(), features())

var besidePeers = []row{
	{"burst", dbtest.Postgres, "burst", quartzite(200_000), river(200_000), "fires_per_s", ratioAtLeast(3)},
	{"burst, zero Config", dbtest.Postgres, "burst", quartziteDefault, river(200_000), "fires_per_s", ratioAtLeast(1.5)},
	{"burst, beside Quartz", dbtest.Postgres, "burst", quartzite(200_000), quartzBurst, "fires_per_s", target{}},
	{"bulk scheduling", dbtest.Postgres, "burst", quartzite(200_000), river(200_000), "scheduled_per_s", ratioAtLeast(1.5)},
	{"recurring capacity", dbtest.Postgres, "steady", quartzite(100_000), quartzSaturated, "fires_per_s", ratioAtLeast(60)},
	{"recurring capacity, a job per trigger", dbtest.Postgres, "steady", quartzite(100_000).with("-own-jobs"), quartzSaturated, "fires_per_s", ratioAtLeast(40)},
	{"lateness p50", dbtest.Postgres, "steady", quartzite(1000), river(1000), "late_p50_ms", atMost(1)},
	{"lateness p99", dbtest.Postgres, "steady", quartzite(1000), river(1000), "late_p99_ms", ratioAtMost(0.2)},
	{"wake p50", dbtest.Postgres, "wake", quartzite(100), river(100), "late_p50_ms", ratioAtMost(1)},
	{"wake p99", dbtest.Postgres, "wake", quartzite(100), river(100), "late_p99_ms", ratioAtMost(1)},
	{"idle statements", dbtest.Postgres, "idle", quartzite(20), noPeer, "statements_per_s", atMost(15)},
	{"idle CPU", dbtest.Postgres, "idle", quartzite(20), noPeer, "cpu_percent", atMost(1)},

	{"burst", dbtest.MariaDB, "burst", quartzite(200_000), quartzBurst, "fires_per_s", ratioAtLeast(75)},
	{"recurring capacity", dbtest.MariaDB, "steady", quartzite(100_000), quartzSaturated, "fires_per_s", ratioAtLeast(40)},
	{"wake p99", dbtest.MariaDB, "wake", quartzite(100), noPeer, "late_p99_ms", atMost(250)},

	{"burst", dbtest.MySQL, "burst", quartzite(200_000), quartzBurst, "fires_per_s", target{}},
	{"recurring capacity", dbtest.MySQL, "steady", quartzite(100_000), quartzSaturated, "fires_per_s", target{}},
	{"wake p99", dbtest.MySQL, "wake", quartzite(100), noPeer, "late_p99_ms", atMost(250)},

	{"burst", dbtest.SQLite, "burst", quartzite(200_000), river(200_000), "fires_per_s", ratioAtLeast(3)},
	{"wake p99", dbtest.SQLite, "wake", quartzite(100), noPeer, "late_p99_ms", atMost(250)},
}

// underLoad compares Quartzite with itself as the work around it grows.
func underLoad() (rows []row) {
	for _, c := range []struct {
		name, flags string
		judged      bool
	}{
		{"1,000,000 stored triggers", "-stored 1000000", true},
		{"5,000,000 stored triggers", "-stored 5000000", true},
		{"5,000,000 history rows being pruned", "-history 5000000", true},
		{"200,000 overdue and paused", "-overdue paused", true},
		{"200,000 overdue and unhandled", "-overdue unhandled", true},
		{"200,000 waiting on a limited job", "-overdue limited", true},
		{"16 nodes", "-nodes 16", true},
		{"200 kinds", "-kinds 200", true},
		{"2 ms of network delay", "-delay 2ms", false},
		{"10 ms handlers", "-handler 10ms", false},
		{"10 KB arguments", "-args 10000", false},
	} {
		burst := row{"scale: burst, " + c.name, dbtest.Postgres, "burst", quartzite(200_000).with(c.flags), quartzite(200_000), "fires_per_s", target{}}
		steady := row{"scale: lateness, " + c.name, dbtest.Postgres, "steady", quartzite(1000).with(c.flags), noPeer, "late_p99_ms", target{}}
		if c.judged {
			burst.target, steady.target = ratioAtLeast(0.75), atMost(50) // on time is within the acquire window
		}
		rows = append(rows, burst, steady)
	}
	return append(rows,
		row{"scale: memory of three nodes, 5,000,000 stored triggers", dbtest.Postgres, "steady", quartzite(1000).with("-stored 5000000"), noPeer, "resident_mb", atMost(100)},
		row{"scale: another kind beside a backlog of 500,000", dbtest.Postgres, "backlog", quartzite(500_000).with("-handler 10ms"), noPeer, "late_p99_ms", atMost(260)},
	)
}

func features() (rows []row) {
	for _, engine := range []dbtest.Engine{dbtest.Postgres, dbtest.MariaDB, dbtest.MySQL, dbtest.SQLite} {
		add := func(name, workload string, n int, field string) {
			rows = append(rows, row{"feature: " + name, engine, workload, quartzite(n), noPeer, field, target{}})
		}
		add("1,000 shards", "shards", 1000, "firing_ms")
		add("100,000 firings, 10 at a time", "limited", 100_000, "fires_per_s")
		add("one lock, one client", "locks", 800, "uncontended_per_s")
		add("one lock, eight clients", "locks", 800, "contended_per_s")
		add("10,000-job manifest", "manifest", 10_000, "first_start_ms")
		add("10,000-job manifest", "manifest", 10_000, "restart_ms")
		add("1,000,000-trigger misfire scan", "scan", 1_000_000, "scanned_per_s")
	}
	return rows
}
