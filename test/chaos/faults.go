//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
	"github.com/quartzite/quartzite/test/chaos/internal/load"
	"github.com/quartzite/quartzite/test/chaos/internal/proxy"
	"github.com/quartzite/quartzite/test/dbtest"
)

// strike is one fault, as the seed has it.
type strike struct {
	name   string
	place  *place
	length time.Duration
	// variant chooses among the forms of a fault.
	variant int
}

// fault is a kind of strike. Its function reports whether it took effect, and heals what it broke.
type fault struct {
	name   string
	weight int
	inject func(context.Context, strike) (bool, error)
}

// injector strikes at random, without waiting for earlier faults to heal.
type injector struct {
	*stage
	serverTurn sync.Mutex

	mu      sync.Mutex
	counts  map[string]int
	rollout int64 // the version that is being deployed
}

func (in *injector) faults() []fault {
	faults := []fault{
		{ledger.Kill, 8, in.onProcess(in.kill)},
		{ledger.Freeze, 12, in.onProcess(in.freeze)},
		{"stop", 4, in.onProcess(in.stop)},
		{"deploy", 6, in.deploy},
	}
	if in.engine != dbtest.SQLite {
		faults = append(faults,
			fault{"partition", 8, in.onLink(proxy.Condition{HoldRequests: true, HoldReplies: true})},
			fault{"lose-requests", 5, in.onLink(proxy.Condition{HoldRequests: true})},
			fault{"lose-replies", 5, in.onLink(proxy.Condition{HoldReplies: true})},
			fault{"delay", 4, in.onLink(proxy.Condition{Delay: in.lease / 10})},
			fault{"drop-commit-replies", 8, in.onLink(proxy.Condition{DropCommitReplies: true})},
			fault{"reset", 5, in.reset},
			fault{"kill-database", 1, in.killDatabase},
		)
	}
	if in.skew {
		faults = append(faults, fault{"step-clock", 5, in.stepClock})
	}
	return faults
}

// run injects the seed's faults, and returns when all have healed. A fault that finds its target gone, or
// in the hands of another, is passed over and not counted.
func (in *injector) run(ctx context.Context) error {
	in.counts, in.rollout = map[string]int{}, 2
	var deck []fault
	for _, f := range in.faults() {
		for range f.weight {
			deck = append(deck, f)
		}
	}
	random, began := rand.New(rand.NewPCG(in.seed, 2)), time.Now()
	group, ctx := errgroup.WithContext(ctx)
	// The last stretch has no new faults, to show the triggers firing after them.
	for at := time.Duration(0); at < in.duration-3*in.lease; at += time.Duration(random.ExpFloat64() * float64(in.faultGap)) {
		f := deck[random.IntN(len(deck))]
		s := strike{f.name, in.cluster.places[random.IntN(clusterSize)], in.lease/4 + time.Duration(random.Int64N(int64(3*in.lease))), random.Int()}
		if load.Sleep(ctx, at-time.Since(began)) != nil {
			break
		}
		group.Go(func() error {
			struck, err := f.inject(ctx, s)
			if struck {
				in.mu.Lock()
				defer in.mu.Unlock()
				in.counts[f.name]++
			}
			return err
		})
	}
	return group.Wait()
}

func (in *injector) note(s strike, target string) {
	in.book.Add(ledger.Entry{Type: ledger.Fault, Process: target, Result: s.name, Detail: s.length.String()})
}

func (in *injector) onProcess(act func(context.Context, strike, *process)) func(context.Context, strike) (bool, error) {
	return func(ctx context.Context, s strike) (bool, error) {
		if !s.place.processTurn.TryLock() {
			return false, nil
		}
		defer s.place.processTurn.Unlock()
		proc := s.place.alive()
		if proc != nil {
			in.note(s, proc.name)
			act(ctx, s, proc)
		}
		return proc != nil, nil
	}
}

func (in *injector) kill(_ context.Context, s strike, proc *process) {
	proc.downtime.Store(int64(s.length / 2))
	proc.killed.Store(true)
	proc.signal(syscall.SIGKILL)
	<-proc.exited
}

func (in *injector) freeze(ctx context.Context, s strike, proc *process) {
	proc.signal(syscall.SIGSTOP)
	_ = load.Sleep(ctx, s.length)
	proc.signal(syscall.SIGCONT)
	in.book.Add(ledger.Entry{Type: ledger.Thaw, Process: proc.name})
}

func (in *injector) stop(ctx context.Context, _ strike, proc *process) {
	proc.signal(syscall.SIGTERM)
	select {
	case <-proc.exited:
	case <-ctx.Done():
	case <-time.After(in.patience + 4*in.lease):
		proc.signal(syscall.SIGQUIT) // it logs its goroutines, and counts as a crash
	}
}

// deploy replaces the next node that has the other version. Once none has, the rollback begins.
func (in *injector) deploy(ctx context.Context, s strike) (bool, error) {
	in.mu.Lock()
	for s.place = nil; s.place == nil; {
		for _, p := range in.cluster.places {
			if p.version.Load() != in.rollout {
				s.place = p
			}
		}
		if s.place == nil {
			in.rollout = 3 - in.rollout
		}
	}
	s.place.version.Store(in.rollout)
	in.mu.Unlock()
	return in.onProcess(in.stop)(ctx, s)
}

// onLink puts a link in a condition for a while. What it held then arrives late or, one time in three, never.
func (in *injector) onLink(condition proxy.Condition) func(context.Context, strike) (bool, error) {
	return func(ctx context.Context, s strike) (bool, error) {
		link := s.place.link
		if link.Connections() == 0 || !s.place.linkTurn.TryLock() {
			return false, nil
		}
		defer s.place.linkTurn.Unlock()
		dropped := link.Dropped()
		in.note(s, s.place.spec.Name)
		link.Set(condition)
		if condition.DropCommitReplies {
			s.length /= 4
		}
		_ = load.Sleep(ctx, s.length)
		if s.variant%3 == 0 {
			link.Reset()
		}
		link.Set(proxy.Condition{})
		return !condition.DropCommitReplies || link.Dropped() > dropped, nil
	}
}

func (in *injector) reset(_ context.Context, s strike) (bool, error) {
	if s.place.link.Connections() == 0 {
		return false, nil
	}
	in.note(s, s.place.spec.Name)
	s.place.link.Reset()
	return true, nil
}

func (in *injector) killDatabase(ctx context.Context, s strike) (bool, error) {
	if !in.serverTurn.TryLock() {
		return false, nil
	}
	defer in.serverTurn.Unlock()
	in.note(s, "database")
	if err := in.server.Kill(); err != nil {
		return false, err
	}
	_ = load.Sleep(ctx, s.length/2)
	return true, in.server.Restart(ctx)
}

var skews = []time.Duration{0, 3 * time.Second, -3 * time.Second, 3 * time.Minute, -3 * time.Minute, -time.Hour, 8 * time.Hour, -400 * 24 * time.Hour}

// stepClock never heals: the skew stays with the place, through restarts, until the next step.
func (in *injector) stepClock(_ context.Context, s strike) (bool, error) {
	s.length = skews[s.variant%len(skews)]
	proc := s.place.alive()
	if s.place.skew.Swap(int64(s.length)) == int64(s.length) || proc == nil {
		return false, nil
	}
	in.note(s, proc.name)
	_, err := fmt.Fprintln(proc.stdin, int64(s.length))
	return err == nil, nil
}
