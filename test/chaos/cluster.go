//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
	"github.com/quartzite/quartzite/test/chaos/internal/load"
	"github.com/quartzite/quartzite/test/chaos/internal/proxy"
	"github.com/quartzite/quartzite/test/dbtest"
)

const (
	clusterSize  = 5
	restartPause = 200 * time.Millisecond
	// startLimit is how long a healthy cluster gets to start, on a machine that may be very busy.
	startLimit = 2 * time.Minute
)

var zones = [clusterSize]string{"UTC", "Asia/Shanghai", "America/Los_Angeles", "Europe/London", "Australia/Lord_Howe"}

// cluster keeps a node process running in each of its places, as an orchestrator would.
type cluster struct {
	program string
	book    *ledger.Writer
	places  [clusterSize]*place

	stopping   context.CancelFunc
	supervised sync.WaitGroup
}

// place is one host.
type place struct {
	spec nodeSpec
	zone string
	link *proxy.Link // nil on SQLite
	// The next process starts with these.
	version, skew atomic.Int64
	current       atomic.Pointer[process]
	// A fault holds the one that it acts on.
	processTurn, linkTurn sync.Mutex
}

type process struct {
	name    string
	version int64
	cmd     *exec.Cmd
	stdin   io.Writer
	ready   atomic.Bool
	exited  chan struct{}
	// downtime is how long the place stays empty afterwards, and killed says that SIGKILL was ours.
	downtime atomic.Int64
	killed   atomic.Bool
}

// startCluster starts nodes of both versions, each with its own link to the server. Call stop in every case.
func startCluster(ctx context.Context, program string, spec nodeSpec, book *ledger.Writer) (*cluster, error) {
	c := &cluster{program: program, book: book}
	ctx, c.stopping = context.WithCancel(ctx)
	for i := range c.places {
		p := &place{spec: spec, zone: zones[i]}
		p.spec.Name, c.places[i] = fmt.Sprint("node", i), p
		p.version.Store(mixedVersion(i))
		if spec.Engine != dbtest.SQLite {
			address, err := url.Parse(spec.URL)
			if err != nil {
				return c, errors.New("the database's URL is not valid")
			}
			if p.link, err = proxy.Open(address.Host); err != nil {
				return c, err
			}
			address.Host = p.link.Addr()
			p.spec.URL = address.String()
		}
		c.supervised.Go(func() { c.supervise(ctx, p) })
	}
	return c, c.awaitMixed(ctx)
}

func mixedVersion(place int) int64 { return int64(1 + place%2) }

// awaitMixed waits until every place has a ready node of the version that it began with.
func (c *cluster) awaitMixed(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, errors.New("the nodes did not start"))
	defer cancel()
	for i, p := range c.places {
		p.version.Store(mixedVersion(i))
		for {
			if proc := p.alive(); proc != nil && proc.version != mixedVersion(i) {
				proc.signal(syscall.SIGTERM)
			} else if proc != nil && proc.ready.Load() {
				break
			}
			if err := load.Sleep(ctx, 20*time.Millisecond); err != nil {
				return err
			}
		}
	}
	return nil
}

// stop kills the nodes.
func (c *cluster) stop() {
	c.stopping()
	c.supervised.Wait()
	for _, p := range c.places {
		if p != nil && p.link != nil {
			p.link.Close()
		}
	}
}

func (c *cluster) supervise(ctx context.Context, p *place) {
	for life := 0; ctx.Err() == nil; life++ {
		proc := &process{name: fmt.Sprint(p.spec.Name, ".", life), version: p.version.Load(), exited: make(chan struct{})}
		err := c.runProcess(ctx, p, proc)
		close(proc.exited)
		if ctx.Err() == nil && !proc.endedAsExpected(err) {
			c.book.Add(ledger.Entry{Type: ledger.Crash, Process: proc.name, Detail: err.Error()})
		}
		_ = load.Sleep(ctx, max(restartPause, time.Duration(proc.downtime.Load())))
	}
}

func (c *cluster) runProcess(ctx context.Context, p *place, proc *process) error {
	spec := p.spec
	spec.Process, spec.Version, spec.Skew = proc.name, int(proc.version), time.Duration(p.skew.Load())
	text, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(spec.Folder, proc.name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, c.program)
	cmd.Env = append(os.Environ(), nodeVariable+"="+string(text), "TZ="+p.zone, "GORACE=halt_on_error=1")
	cmd.Stderr, proc.cmd = log, cmd
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that a frozen node is hung up if the driver dies
	if proc.stdin, err = cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.current.Store(proc)
	proc.ready.Store(bufio.NewScanner(stdout).Scan())
	return cmd.Wait()
}

// alive returns the place's process, or nil if it has none.
func (p *place) alive() *process {
	proc := p.current.Load()
	if proc == nil {
		return nil
	}
	select {
	case <-proc.exited:
		return nil
	default:
		return proc
	}
}

// signal does nothing to a process that has just ended.
func (p *process) signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

func (p *process) endedAsExpected(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err == nil
	}
	status := exit.Sys().(syscall.WaitStatus)
	// SIGTERM may come before the process is listening for it.
	return exit.ExitCode() == exitCutOff || status.Signal() == syscall.SIGTERM || status.Signal() == syscall.SIGKILL && p.killed.Load()
}
