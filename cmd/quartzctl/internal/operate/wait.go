package operate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

// waiting says whether a command waits for the firings that it starts.
type waiting struct {
	wait    bool
	timeout time.Duration
}

func (w *waiting) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&w.wait, "wait", "w", false, "wait for the end, print the result, and exit 1 unless it is a success")
	cli.Duration(cmd.Flags(), &w.timeout, "timeout", 0, "--wait, but for no longer than `DURATION`; the work goes on")
}

// started prints the ids of new firings or, if asked to wait, how they ended.
func (a app) started(ctx context.Context, client *scheduler.Client, w waiting, ids ...string) error {
	if nodes, err := client.Nodes().List(ctx); err == nil && len(nodes) == 0 && len(ids) > 0 {
		a.Notef("No node is running, so nothing starts until one is.")
	}
	if !w.wait && w.timeout == 0 {
		return each(ids, func(id string) error { return a.Report(map[string]string{"fire_id": id}, "%s", id) })
	}
	if w.timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.timeout)
		defer cancel()
	}
	ended, err := a.await(ctx, client, ids)
	if len(ids) == 1 && err == nil {
		err = a.showAttempts(ended)
	} else if len(ended) > 0 {
		err = errors.Join(err, cli.List(a.Env, "runs", a.runColumns(), cli.Items(ended)))
	}
	for _, run := range ended {
		if err == nil && run.State != scheduler.RunSucceeded {
			return cli.ErrReported
		}
	}
	return err
}

// await returns the last attempt of each firing that has ended, in order.
func (a app) await(ctx context.Context, client *scheduler.Client, ids []string) (ended []scheduler.RunRecord, err error) {
	progress := a.Progress("")
	defer progress.Done()
	for i, id := range ids {
		progress.Describe("Waiting for run %s (%d of %d)", id, i+1, len(ids))
		run, err := client.Runs().Wait(ctx, id)
		if err != nil && ctx.Err() != nil {
			return ended, fmt.Errorf("stopped waiting, and the run goes on; see: %s", a.Command("runs", "show", id))
		} else if err != nil {
			return ended, err
		}
		ended = append(ended, run)
	}
	return ended, nil
}
