# Prometheus alerting rules for Quartzite. See telemetry.md.
#
# A cluster is taken to be one scrape job. If yours is told apart by other labels, add them to each "by".
# A counter's series first appears with a value above zero, which increase() misses: hence "unless ... offset".
groups:
  - name: quartzite
    rules:
      - alert: QuartzMetricsAbsent
        expr: absent(quartz_cluster_read_ok)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No process reports on the scheduler, so every node may be down.
          check: quartzctl status

      - alert: QuartzDatabaseUnreadable
        expr: min by (job, read) (quartz_cluster_read_age_seconds) > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No process of {{ $labels.job }} can read the cluster's {{ $labels.read }}, so its figures are stale."
          check: quartzctl status

      - alert: QuartzNoNodeRunning
        expr: max by (job) (quartz_cluster_nodes{state="running"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No node of {{ $labels.job }} is taking work."
          check: quartzctl nodes list

      - alert: QuartzWorkOverdue
        expr: max by (job) (quartz_oldest_overdue_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Work of {{ $labels.job }} has waited {{ $value | humanizeDuration }} for a node."
          check: quartzctl status

      - alert: QuartzClusterUnhealthy
        expr: min by (job) (quartz_cluster_healthy) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has a lasting problem, such as a broken trigger or a stuck run."
          check: quartzctl status

      - alert: QuartzNodeUnhealthy
        expr: quartz_node_healthy == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot check in, or one of its loops has stalled. Its log says why."
          check: quartzctl nodes list

      - alert: QuartzWorkersFull
        expr: sum by (job) (quartz_workers_busy) / sum by (job) (quartz_workers) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 90% of the workers of {{ $labels.job }} are taken."
          check: quartzctl runs list --state running

      - alert: QuartzRunsFailed
        expr: |
          sum by (job, kind, outcome) (
            (quartz_runs_total{outcome=~"failed|lost"} unless quartz_runs_total offset 15m)
            or increase(quartz_runs_total{outcome=~"failed|lost"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "Firings of {{ $labels.kind }} have ended as {{ $labels.outcome }}, and will not be tried again."
          check: "quartzctl runs list --state {{ $labels.outcome }}"

      - alert: QuartzSlotsMissed
        expr: |
          sum by (job, kind, reason) (
            (quartz_missed_slots_total{reason=~"late|overlap|join"} unless quartz_missed_slots_total offset 15m)
            or increase(quartz_missed_slots_total{reason=~"late|overlap|join"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "Slots of {{ $labels.kind }} did not fire: {{ $labels.reason }}."
          check: quartzctl misfires list

      - alert: QuartzStartsLate
        expr: histogram_quantile(0.99, sum by (job, kind, le) (rate(quartz_run_lateness_seconds_bucket[10m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the runs of {{ $labels.kind }} start more than 10 s late."
          check: quartzctl status

      - alert: QuartzStoreSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(quartz_store_duration_seconds_bucket{access="check-in"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the check-ins of {{ $labels.job }} take more than a second, which puts leases at risk."
          check: quartzctl nodes list

      # Copy this rule for each rhythm that you have, with your own keys. The second half spares a new job.
      - alert: QuartzDailyJobStale
        expr: |
          time() - max by (job, key) (quartz_job_last_success_timestamp_seconds{key=~".*(daily|nightly).*"}) > 26 * 3600
          and max by (job, key) (count_over_time(quartz_job_last_success_timestamp_seconds[1d] offset 26h))
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.key }} has not succeeded for 26 hours."
          check: "quartzctl jobs show {{ $labels.key }}"
