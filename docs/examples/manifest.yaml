# Run this with: quartzctl serve docs/examples/manifest.yaml
# Start it in a second terminal too, and the two nodes share the firings. See docs/manifest.md.
name: example

calendars:
  days-off:
    weekly: [SAT, SUN]
    annual: [01-01, 12-25]
    zone: Europe/Berlin

jobs:
  - name: demo/tick
    cron: "*/2 * * * * ?"
    command: echo tick for $QUARTZ_SCHEDULED_AT

  - name: demo/crunch
    description: Three runs for each firing, spread over the nodes.
    every: 10s
    shards: 3
    command: echo part $QUARTZ_SHARD of $QUARTZ_SHARDS on $QUARTZ_NODE

  - name: demo/report
    after: demo/crunch
    command: echo all parts are done

  - name: backup/nightly
    cron: "0 30 2 * * ?"
    zone: Europe/Berlin
    calendar: days-off
    misfire: fire-once
    timeout: 1h
    retries: 2
    command: [sh, -c, "echo backing up"]
