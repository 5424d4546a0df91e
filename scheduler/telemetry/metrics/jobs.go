package metrics

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/quartzite/quartzite/scheduler"
)

// The label is "key" because Prometheus keeps "job" for the scrape target.
var (
	lastSuccess = prometheus.NewDesc("quartz_job_last_success_timestamp_seconds",
		"When a firing of a declared job last succeeded, or 0 if the history has none.", []string{"key"}, nil)
	jobsOmitted = prometheus.NewDesc("quartz_jobs_omitted", "1 if there are more declared jobs than have their last success reported.", nil, nil)
)

// declaredJobs reads the last successes from the history, which outlives a process and has every node's runs.
type declaredJobs struct {
	client *scheduler.Client
	limit  int
	jobs   []*declaredJob
}

type declaredJob struct {
	key       string
	tried     time.Time
	known     bool
	succeeded time.Time
}

func (d *declaredJobs) read(ctx context.Context) ([]prometheus.Metric, error) {
	omitted, err := d.list(ctx)
	if err != nil {
		return nil, err
	}
	// A read that runs out of time goes on next time with the jobs that it did not reach.
	slices.SortStableFunc(d.jobs, func(a, b *declaredJob) int { return a.tried.Compare(b.tried) })
	metrics := []prometheus.Metric{gauge(jobsOmitted, oneIf(omitted))}
	for _, job := range d.jobs {
		if err == nil {
			err = job.update(ctx, d.client)
		}
		if job.known {
			metrics = append(metrics, gauge(lastSuccess, max(0, float64(job.succeeded.UnixMicro())/1e6), job.key))
		}
	}
	return metrics, err
}

// list brings the set of jobs up to date, and reports whether the limit cut it short.
func (d *declaredJobs) list(ctx context.Context) (omitted bool, err error) {
	previous := map[string]*declaredJob{}
	for _, job := range d.jobs {
		previous[job.key] = job
	}
	var jobs []*declaredJob
	for stored, err := range d.client.Jobs().List(ctx, scheduler.JobFilter{Declared: true}) {
		if err != nil {
			return false, err
		}
		if stored.Status.Retired {
			continue
		}
		if omitted = len(jobs) >= d.limit; omitted {
			break
		}
		job := previous[stored.Key]
		if job == nil {
			job = &declaredJob{key: stored.Key}
		}
		jobs = append(jobs, job)
	}
	d.jobs = jobs
	return omitted, nil
}

func (j *declaredJob) update(ctx context.Context, client *scheduler.Client) error {
	j.tried = time.Now()
	filter := scheduler.RunFilter{Job: j.key, States: []scheduler.RunState{scheduler.RunSucceeded}, From: j.succeeded}
	// The newest success is nearly always the answer, so ask for no more at first.
	for _, filter.Limit = range []int{1, 0} {
		sawPart := false
		for run, err := range client.Runs().List(ctx, filter) {
			if err != nil {
				return err
			}
			// One shard's success is not its firing's.
			if sawPart = run.Shards > 0; !sawPart {
				j.succeeded = run.EndedAt
				break
			}
		}
		if !sawPart {
			break
		}
	}
	j.known = true
	return nil
}
