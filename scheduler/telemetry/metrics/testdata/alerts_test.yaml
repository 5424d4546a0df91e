# Unit tests of the alerting rules, for "promtool test rules". Each has a series that must not alert.
rule_files: [../../../../docs/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: every process goes away
    interval: 1m
    input_series:
      - {series: 'quartz_cluster_read_ok{job="app", read="status"}', values: 1x5 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: QuartzMetricsAbsent}
      - eval_time: 12m
        alertname: QuartzMetricsAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No process reports on the scheduler, so every node may be down.", check: quartzctl status}

  - name: one process loses the database, and then the other
    interval: 1m
    input_series:
      - {series: 'quartz_cluster_read_age_seconds{job="app", instance="a", read="status"}', values: 0+60x20}
      - {series: 'quartz_cluster_read_age_seconds{job="app", instance="b", read="status"}', values: 0x9 0+60x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: QuartzDatabaseUnreadable}
      - eval_time: 15m
        alertname: QuartzDatabaseUnreadable
        exp_alerts:
          - exp_labels: {severity: critical, job: app, read: status}
            exp_annotations: {summary: "No process of app can read the cluster's status, so its figures are stale.", check: quartzctl status}

  - name: a restart passes, and an outage does not
    interval: 1m
    input_series:
      - {series: 'quartz_cluster_nodes{job="app", state="running"}', values: 2 0 2 2 2 0x20}
      - {series: 'quartz_cluster_nodes{job="app", state="dead"}', values: 0x25}
      - {series: 'quartz_oldest_overdue_seconds{job="app"}', values: 0 70 0 0 0 0+60x20}
      - {series: 'quartz_cluster_healthy{job="app"}', values: 1 0 1 1 1 0x20}
      - {series: 'quartz_node_healthy{job="app", instance="a"}', values: 1 0 1 1 1 0x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: QuartzNoNodeRunning}
      - {eval_time: 1m, alertname: QuartzWorkOverdue}
      - {eval_time: 1m, alertname: QuartzNodeUnhealthy}
      - {eval_time: 14m, alertname: QuartzClusterUnhealthy}
      - eval_time: 10m
        alertname: QuartzNoNodeRunning
        exp_alerts:
          - exp_labels: {severity: critical, job: app}
            exp_annotations: {summary: No node of app is taking work., check: quartzctl nodes list}
      - eval_time: 10m
        alertname: QuartzWorkOverdue
        exp_alerts:
          - exp_labels: {severity: critical, job: app}
            exp_annotations: {summary: Work of app has waited 5m 0s for a node., check: quartzctl status}
      - eval_time: 10m
        alertname: QuartzNodeUnhealthy
        exp_alerts:
          - exp_labels: {severity: warning, job: app, instance: a}
            exp_annotations: {summary: "a cannot check in, or one of its loops has stalled. Its log says why.", check: quartzctl nodes list}
      - eval_time: 15m
        alertname: QuartzClusterUnhealthy
        exp_alerts:
          - exp_labels: {severity: warning, job: app}
            exp_annotations: {summary: "app has a lasting problem, such as a broken trigger or a stuck run.", check: quartzctl status}

  - name: one node is full, and then both
    interval: 1m
    input_series:
      - {series: 'quartz_workers{job="app", instance="a"}', values: 100x40}
      - {series: 'quartz_workers{job="app", instance="b"}', values: 100x40}
      - {series: 'quartz_workers_busy{job="app", instance="a"}', values: 100x40}
      - {series: 'quartz_workers_busy{job="app", instance="b"}', values: 10x19 95x20}
    alert_rule_test:
      - {eval_time: 19m, alertname: QuartzWorkersFull}
      - eval_time: 36m
        alertname: QuartzWorkersFull
        exp_alerts:
          - exp_labels: {severity: warning, job: app}
            exp_annotations: {summary: Over 90% of the workers of app are taken., check: quartzctl runs list --state running}

  - name: a counter's first count alerts, as a later one does
    interval: 1m
    input_series:
      - {series: 'quartz_runs_total{job="app", kind="mail", outcome="failed"}', values: _x10 1x29 2x30}
      - {series: 'quartz_runs_total{job="app", kind="mail", outcome="retried"}', values: 0+5x70}
      - {series: 'quartz_missed_slots_total{job="app", kind="mail", reason="late"}', values: _x10 7x29 9x30}
      - {series: 'quartz_missed_slots_total{job="app", kind="mail", reason="paused"}', values: 0+5x70}
    alert_rule_test:
      - {eval_time: 5m, alertname: QuartzRunsFailed}
      - eval_time: 12m
        alertname: QuartzRunsFailed
        exp_alerts: &failed
          - exp_labels: {severity: warning, job: app, kind: mail, outcome: failed}
            exp_annotations: {summary: "Firings of mail have ended as failed, and will not be tried again.", check: quartzctl runs list --state failed}
      - {eval_time: 30m, alertname: QuartzRunsFailed}
      - {eval_time: 45m, alertname: QuartzRunsFailed, exp_alerts: *failed}
      - {eval_time: 5m, alertname: QuartzSlotsMissed}
      - eval_time: 12m
        alertname: QuartzSlotsMissed
        exp_alerts: &missed
          - exp_labels: {severity: warning, job: app, kind: mail, reason: late}
            exp_annotations: {summary: "Slots of mail did not fire: late.", check: quartzctl misfires list}
      - {eval_time: 30m, alertname: QuartzSlotsMissed}
      - {eval_time: 45m, alertname: QuartzSlotsMissed, exp_alerts: *missed}

  - name: slow tails
    interval: 1m
    input_series:
      - {series: 'quartz_run_lateness_seconds_bucket{job="app", kind="mail", le="10"}', values: 0+90x30}
      - {series: 'quartz_run_lateness_seconds_bucket{job="app", kind="mail", le="30"}', values: 0+100x30}
      - {series: 'quartz_run_lateness_seconds_bucket{job="app", kind="mail", le="+Inf"}', values: 0+100x30}
      - {series: 'quartz_run_lateness_seconds_bucket{job="app", kind="prompt", le="10"}', values: 0+100x30}
      - {series: 'quartz_run_lateness_seconds_bucket{job="app", kind="prompt", le="+Inf"}', values: 0+100x30}
      - {series: 'quartz_store_duration_seconds_bucket{job="app", access="check-in", le="1"}', values: 0+50x30}
      - {series: 'quartz_store_duration_seconds_bucket{job="app", access="check-in", le="2.5"}', values: 0+60x30}
      - {series: 'quartz_store_duration_seconds_bucket{job="app", access="check-in", le="+Inf"}', values: 0+60x30}
      - {series: 'quartz_store_duration_seconds_bucket{job="bulk", access="write", le="2.5"}', values: 0+60x30}
      - {series: 'quartz_store_duration_seconds_bucket{job="bulk", access="write", le="+Inf"}', values: 0+60x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: QuartzStartsLate
        exp_alerts:
          - exp_labels: {severity: warning, job: app, kind: mail}
            exp_annotations: {summary: Over 1% of the runs of mail start more than 10 s late., check: quartzctl status}
      - eval_time: 20m
        alertname: QuartzStoreSlow
        exp_alerts:
          - exp_labels: {severity: warning, job: app}
            exp_annotations: {summary: "Over 1% of the check-ins of app take more than a second, which puts leases at risk.", check: quartzctl nodes list}

  - name: a daily job stops succeeding, beside a sound one, a new one and a monthly one
    interval: 5m
    input_series:
      - {series: 'quartz_job_last_success_timestamp_seconds{job="app", key="backup/nightly"}', values: 3600x340}
      - {series: 'quartz_job_last_success_timestamp_seconds{job="app", key="reports/daily"}', values: 0x287 86400x52}
      - {series: 'quartz_job_last_success_timestamp_seconds{job="app", key="new/daily"}', values: _x300 0x40}
      - {series: 'quartz_job_last_success_timestamp_seconds{job="app", key="reports/monthly"}', values: 0x340}
    alert_rule_test:
      - {eval_time: 26h30m, alertname: QuartzDailyJobStale}
      - eval_time: 27h30m
        alertname: QuartzDailyJobStale
        exp_alerts:
          - exp_labels: {severity: warning, job: app, key: backup/nightly}
            exp_annotations: {summary: backup/nightly has not succeeded for 26 hours., check: quartzctl jobs show backup/nightly}
