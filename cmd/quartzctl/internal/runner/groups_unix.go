//go:build unix

package runner

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// A node that is killed cannot stop its commands, and no system call does that for grandchildren. So each
// node has a reaper: a second copy of this program, which is told over a pipe of each process group that
// starts ("123") and ends ("-123"), and kills those that are left when the pipe closes.

// reaperName is the reaper's argv[0]. It differs from the node's, so that killing nodes by name spares it.
const reaperName = "quartzite-reaper"

// The reaper takes over before main, so that any program that links this package can be one.
func init() {
	if len(os.Args) == 1 && os.Args[0] == reaperName {
		signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
		reap(os.Stdin)
		os.Exit(0)
	}
}

func reap(messages io.Reader) {
	live := map[int]bool{}
	for lines := bufio.NewScanner(messages); lines.Scan(); {
		if id, _ := strconv.Atoi(lines.Text()); id > 1 {
			live[id] = true
		} else {
			delete(live, -id)
		}
	}
	for id := range live {
		_ = syscall.Kill(-id, syscall.SIGKILL)
	}
}

// processGroups starts commands, and keeps a reaper informed of them. The zero value is ready for use.
type processGroups struct {
	mu     sync.Mutex
	live   map[int]bool
	reaper io.WriteCloser // nil until the first command, and while it is being replaced
	closed bool
}

type processGroup struct {
	id    int
	owner *processGroups
}

func (g *processGroups) start(cmd *exec.Cmd) (*processGroup, error) {
	if err := g.ensureReaper(); err != nil {
		return nil, fmt.Errorf("the process that ends commands with their node: %w", err)
	}
	cmd.SysProcAttr = commandAttributes()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g.tell(cmd.Process.Pid)
	return &processGroup{cmd.Process.Pid, g}, nil
}

func (g *processGroups) tell(message int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if message > 0 {
		g.live[message] = true
	} else {
		delete(g.live, -message)
	}
	if g.reaper != nil {
		_, _ = fmt.Fprintln(g.reaper, message) // if it has died, the next one is told everything
	}
}

func (g *processGroups) ensureReaper() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.closed:
		return errors.New("the node has stopped")
	case g.reaper != nil:
		return nil
	case g.live == nil:
		g.live = map[int]bool{}
	}
	self, err := ownProgram()
	if err != nil {
		return err
	}
	// A session of its own keeps it from whatever is sent to the node's terminal or group.
	reaper := &exec.Cmd{Path: self, Args: []string{reaperName}, Env: []string{}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	pipe, err := reaper.StdinPipe()
	if err == nil {
		err = reaper.Start()
	}
	if err != nil {
		return err
	}
	g.reaper = pipe
	for id := range g.live {
		_, _ = fmt.Fprintln(pipe, id)
	}
	go g.replace(reaper)
	return nil
}

// replace starts another reaper if this one dies. Should that fail, the next command tries again and reports it.
func (g *processGroups) replace(reaper *exec.Cmd) {
	_ = reaper.Wait()
	g.mu.Lock()
	g.reaper = nil
	g.mu.Unlock()
	time.Sleep(100 * time.Millisecond) // in case it cannot stay up
	_ = g.ensureReaper()
}

func (g *processGroups) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed = true; g.reaper != nil {
		_ = g.reaper.Close()
	}
}

// Signalling a group fails only if nothing is left of it that the node may signal.

func (p *processGroup) terminate() { _ = syscall.Kill(-p.id, syscall.SIGTERM) }

// kill is the last call on a group.
func (p *processGroup) kill() {
	_ = syscall.Kill(-p.id, syscall.SIGKILL)
	p.owner.tell(-p.id)
}
