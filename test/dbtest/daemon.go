package dbtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 5 * time.Minute // crash recovery on a loaded machine is slow
	launchTries  = 5
)

// A recipe says how to run one kind of server. Its commands run in the server's folder.
type recipe struct {
	name        string
	refusesRoot bool
	// stopSignal ends the server at once and leaves nothing behind outside its folder.
	stopSignal syscall.Signal
	// url lacks the host, which is chosen later.
	url url.URL
	// files returns the contents of the files that the commands read, by name.
	files func(port int) map[string]string
	// setUp, if set, returns the command that creates the data.
	setUp func(folder string) []string
	serve func(folder string, port int) []string
}

// A daemon is a server process that can be started again in the same folder.
type daemon struct {
	recipe recipe
	port   int

	mu      sync.Mutex
	sandbox *sandbox // nil once stopped
	process *os.Process
	exited  chan struct{} // closed when process has ended
	exitErr error         // valid once exited is closed
}

var errExited = errors.New("the server exited")

func startDaemon(ctx context.Context, plan recipe) (*daemon, error) {
	box, err := newSandbox(plan)
	if err != nil {
		return nil, err
	}
	d := &daemon{recipe: plan, sandbox: box}
	if err := d.firstLaunch(ctx); err != nil {
		return nil, errors.Join(d.explain(err), d.stop())
	}
	return d, nil
}

func (d *daemon) firstLaunch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for try := 1; ; try++ {
		var err error
		if d.port, err = freePort(ctx); err != nil {
			return err
		}
		for name, content := range d.recipe.files(d.port) {
			if err := d.sandbox.writeFile(name, content); err != nil {
				return err
			}
		}
		if try == 1 && d.recipe.setUp != nil {
			if err := d.run(ctx, d.recipe.setUp(d.sandbox.folder)); err != nil {
				return err
			}
		}
		// Another process may take the port before the server does.
		if err := d.launch(ctx); !errors.Is(err, errExited) || try == launchTries {
			return err
		}
	}
}

func (d *daemon) address() *url.URL {
	address := d.recipe.url
	address.Host = net.JoinHostPort(loopback, strconv.Itoa(d.port))
	return &address
}

func (d *daemon) spawn(command []string) error {
	log, err := os.Create(d.logPath())
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, err := d.sandbox.start(command, log)
	if err != nil {
		return err
	}
	box, exited := d.sandbox, make(chan struct{})
	d.process, d.exited = cmd.Process, exited
	go func() {
		d.exitErr = box.wait(cmd)
		close(exited)
	}()
	return nil
}

func (d *daemon) run(ctx context.Context, command []string) error {
	if err := d.spawn(command); err != nil {
		return err
	}
	select {
	case <-d.exited:
		return d.exitErr
	case <-ctx.Done():
		return errors.Join(ctx.Err(), d.killProcess())
	}
}

// launch starts the server and waits until it accepts a login.
func (d *daemon) launch(ctx context.Context) error {
	pool, err := Open(d.address().String())
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := d.spawn(d.recipe.serve(d.sandbox.folder, d.port)); err != nil {
		return err
	}
	for {
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		err := pool.PingContext(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-d.exited:
			return errors.Join(errExited, d.exitErr)
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (d *daemon) running() bool {
	select {
	case <-d.exited:
		return false
	default:
		return d.process != nil
	}
}

func (d *daemon) kill() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.killProcess()
}

func (d *daemon) killProcess() error {
	if !d.running() {
		return nil
	}
	err := killFamily(d.process)
	<-d.exited
	return err
}

func (d *daemon) restart(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.sandbox == nil {
		return fmt.Errorf("restart %s: it was stopped and its data removed", d.recipe.name)
	}
	if err := d.killProcess(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for try := 1; ; try++ {
		// PostgreSQL refuses to start until the last killed process has let go of shared memory.
		err := d.launch(ctx)
		if err == nil {
			return nil
		}
		if !errors.Is(err, errExited) || try == launchTries {
			return d.explain(err)
		}
		time.Sleep(time.Duration(try) * 200 * time.Millisecond)
	}
}

func (d *daemon) stop() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.sandbox == nil {
		return nil
	}
	if d.running() {
		_ = d.process.Signal(d.recipe.stopSignal) // fails only if it has just ended
		<-d.exited
	}
	box := d.sandbox
	d.sandbox = nil
	return box.remove()
}

func (d *daemon) logPath() string { return filepath.Join(d.sandbox.folder, "log") }

// explain adds the end of the server's log to a failure to start.
func (d *daemon) explain(err error) error {
	log, _ := os.ReadFile(d.logPath())
	return fmt.Errorf("start %s: %w\n%s", d.recipe.name, err, log[max(0, len(log)-4000):])
}

// freePort picks from below the range that kernels give to outgoing connections, so that none
// of those takes the port while a killed server is down.
func freePort(ctx context.Context) (port int, err error) {
	for range 100 {
		port = 15000 + rand.N(15000)
		var listener net.Listener
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, strconv.Itoa(port)))
		if err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

// findPrograms returns the real path of each program of that name, first on PATH, then in
// /usr/sbin (which Debian keeps off users' PATH) and the other folders.
func findPrograms(name string, folders ...string) []string {
	var found []string
	for _, folder := range append(filepath.SplitList(os.Getenv("PATH")), append([]string{"/usr/sbin"}, folders...)...) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if path, err := resolveProgram(filepath.Join(folder, name)); err == nil {
			found = append(found, path)
		}
	}
	return found
}

func resolveProgram(path string) (string, error) {
	path, err := exec.LookPath(path)
	if err != nil {
		return "", err
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func notInstalled(name, program string) error {
	return fmt.Errorf("%s is %w (found no %s)", name, ErrNotInstalled, program)
}
