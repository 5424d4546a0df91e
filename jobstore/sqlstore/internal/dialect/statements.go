package dialect

// The shared statements that some database replaces through [Syntax.Instead].
const (
	// Heads hops from each queue to the next in the index, so it reads one entry per queue.
	Heads = `
		WITH RECURSIVE heads (queue, place) AS (
			SELECT (SELECT queue FROM {table} {index} WHERE queue BETWEEN @from AND @to ORDER BY queue LIMIT 1), 1
			UNION ALL
			SELECT (SELECT queue FROM {table} {index} WHERE queue > heads.queue AND queue <= @to ORDER BY queue LIMIT 1), place + 1
			FROM heads WHERE heads.queue IS NOT NULL AND place < @limit
		)
		SELECT queue, (SELECT due FROM {table} {index} WHERE queue = heads.queue ORDER BY due LIMIT 1)
		FROM heads WHERE queue IS NOT NULL ORDER BY place`

	// CheckIn stores a node's check-in unless a later one is there.
	CheckIn = `
		INSERT INTO quartz_nodes (id, spec, status, uptime, checked_in, dead, standby)
		VALUES (@id, @spec, @status, @uptime, {now}, 0, @standby)
		ON CONFLICT (id) DO UPDATE
		SET status = excluded.status, uptime = excluded.uptime, checked_in = excluded.checked_in, dead = 0
		WHERE quartz_nodes.uptime < excluded.uptime`
)

// Seated selects the runs that sit in distinct lanes.
const Seated = `
	SELECT id, token, seat, due, cancel_reason FROM quartz_runs {index runs_seat}
	WHERE seat {in @lanes} AND seat <> 0`
