package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

// Confirm asks a question, unless yes is set. Where nobody can answer, that is a wrong call.
func (e *Env) Confirm(ctx context.Context, yes bool, format string, args ...any) error {
	question := Line(fmt.Sprintf(format, args...))
	switch {
	case yes:
		return nil
	case !e.Interactive:
		return Usagef("%s Add --yes to confirm", question)
	}
	fmt.Fprint(e.Stderr, question+" [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(e.Stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if !slices.Contains([]string{"y", "yes"}, answer) {
			return errors.New("not confirmed, so nothing was changed")
		}
		return nil
	}
}

// Progress shows on Stderr, if that is a terminal, that long work goes on.
type Progress struct {
	bar  *progressbar.ProgressBar
	done func()
}

// Progress starts a spinner, which appears only if the work takes a while. Call Done before printing.
func (e *Env) Progress(description string) *Progress {
	const interval = 200 * time.Millisecond
	bar := progressbar.NewOptions64(-1,
		progressbar.OptionSetWriter(e.Stderr), progressbar.OptionSetVisibility(isTerminal(e.Stderr)),
		progressbar.OptionSetDescription(Line(description)), progressbar.OptionSpinnerType(14),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionThrottle(interval/2), progressbar.OptionClearOnFinish())
	stop := make(chan struct{})
	var spinning sync.WaitGroup
	spinning.Go(func() {
		ticks := time.Tick(interval)
		for {
			select {
			case <-ticks:
				_ = bar.Add(0) // a spinner that cannot be drawn is no reason to stop
			case <-stop:
				_ = bar.Finish()
				return
			}
		}
	})
	return &Progress{bar, sync.OnceFunc(func() { close(stop); spinning.Wait() })}
}

// Describe replaces the description, such as with how much is done.
func (p *Progress) Describe(format string, args ...any) {
	p.bar.Describe(Line(fmt.Sprintf(format, args...)))
}

// Done removes the spinner. Calling it again does nothing.
func (p *Progress) Done() { p.done() }
