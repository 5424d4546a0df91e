package scheduler

import (
	"fmt"
	"sync"

	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// runLog keeps the end of what is written to it, which is where the reason for a failure stands.
type runLog struct {
	mu      sync.Mutex
	tail    []byte
	written int64
}

func (l *runLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written += int64(len(p))
	if l.tail = append(l.tail, lastOfLog(p)...); len(l.tail) > 2*model.MaxLog {
		l.tail = append(l.tail[:0], lastOfLog(l.tail)...)
	}
	return len(p), nil
}

func lastOfLog(p []byte) []byte { return p[max(0, len(p)-model.MaxLog):] }

func (l *runLog) text() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := lastOfLog(l.tail)
	if dropped := l.written - int64(len(kept)); dropped > 0 {
		return fmt.Sprintf("[%d earlier bytes not kept]\n%s", dropped, kept)
	}
	return string(kept)
}
