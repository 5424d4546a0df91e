package operate

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

func (a app) locks() *cobra.Command {
	release := a.verb(&cobra.Command{
		Use:     "release NAME...",
		Short:   "Take a lock from its holder",
		Long:    "Take a lock from its holder, and end any minimum hold. It passes on once the holder has let go, or a lease later.",
		Example: examples("quartzctl locks release billing/close"),
	}, lockNames, "lock", "released", func(client *scheduler.Client) keyAction { return client.Locks().Release })
	return noun("locks", "List and release named locks", a.listLocks(), a.showLock(), release)
}

func lockNames(ctx context.Context, client *scheduler.Client, prefix string) iter.Seq2[string, error] {
	return keysOf(client.Locks().List(ctx, prefix), func(lock scheduler.LockInfo) string { return lock.Name })
}

func (a app) listLocks() *cobra.Command {
	l := newListing("List the locks that are held or waited for", examples("quartzctl locks list --group billing/"))
	l.RunE = a.run(func(ctx context.Context, client *scheduler.Client, _ []string) error {
		return cli.List(a.Env, "locks", cli.Columns[scheduler.LockInfo]{
			Headers: []string{"NAME", "HOLDER", "SINCE", "RENEWED", "HELD UNTIL", "WAITERS"},
			Row: func(lock scheduler.LockInfo) []cli.Cell {
				return cli.Cells(lock.Name, lock.Holder, a.Time(lock.Since), a.Time(lock.RenewedAt), a.Time(lock.HeldUntil), number(len(lock.Waiters)))
			},
		}, first(l.limit, client.Locks().List(ctx, l.group)))
	})
	return l.Command
}

func (a app) showLock() *cobra.Command {
	return a.showCommand("NAME", "Show a lock and its waiters", "quartzctl locks show billing/close", lockNames,
		func(ctx context.Context, client *scheduler.Client, args []string) error {
			lock, err := client.Locks().Get(ctx, args[0])
			if err != nil {
				return err
			}
			return a.show(lock, text("Name", lock.Name), text("Holder", lock.Holder), given("Token", lock.Token), text("Since", a.FullTime(lock.Since)),
				text("Renewed", a.FullTime(lock.RenewedAt)), text("Held until", a.FullTime(lock.HeldUntil)), list("Waiters", lock.Waiters))
		})
}
