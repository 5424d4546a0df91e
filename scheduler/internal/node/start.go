package node

import (
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// take starts the tasks of a haul, each at its instant.
func (w *workload) take(haul engine.Haul, epoch int) {
	tasks, now := make([]Task, len(haul.Tasks)), haul.Clock.At(time.Now())
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range tasks {
		t := &tasks[i]
		t.Task, t.work, t.kind, t.clock, t.epoch = &haul.Tasks[i], w, w.kinds[haul.Tasks[i].Kind], &haul.Clock, epoch
		w.hold(t)
		if t.Result.Outcome != "" || t.kind == nil {
			w.report(t, model.Result{Outcome: t.Result.Outcome, Error: t.Cancel})
			continue
		}
		t.hasWorker = true
		w.active++
		if t.kind.active++; t.Due > now {
			time.AfterFunc(time.Until(haul.Clock.Local(t.Due)), t.run)
		} else {
			w.due = append(w.due, t)
		}
	}
	w.keepSpare()
}

// keepSpare sees to it that, while tasks are due, one goroutine that is in no handler is on its way to
// them. So no task waits for another's handler, yet handlers that return at once share a few goroutines,
// whose stacks have grown already. The mutex is held.
func (w *workload) keepSpare() {
	if len(w.due) > 0 && !w.spare {
		w.spare = true
		go w.startDue()
	}
}

func (w *workload) startDue() {
	w.mu.Lock()
	w.spare = false
	for len(w.due) > 0 {
		t := w.due[0]
		w.due[0], w.due = nil, w.due[1:]
		w.keepSpare()
		w.mu.Unlock()
		t.run()
		w.mu.Lock()
	}
	w.mu.Unlock()
}
