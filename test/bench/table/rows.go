package main

import "github.com/quartzite/quartzite/test/dbtest"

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

var rows = []row{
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
