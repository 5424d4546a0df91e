package runner

import (
	"bufio"
	"io"
	"log/slog"

	"github.com/quartzite/quartzite/scheduler"
)

// Bounds on what one run adds to the node's log. Longer lines are split.
const (
	longestLine = 2 << 10
	mostLines   = 1000
)

// copyOutput passes all that a command prints to the run's own log, and its first lines to the node's.
func copyOutput(from io.Reader, runLog io.Writer, logger *slog.Logger, run *scheduler.RunInfo) {
	from = io.TeeReader(from, runLog)
	lines := bufio.NewReaderSize(from, longestLine)
	for range mostLines {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if len(line) > 0 {
			logger.Info("output", "job", run.Job, "text", string(line), "fire_id", run.FireID)
		}
	}
	if rest, _ := io.Copy(io.Discard, lines); rest > 0 {
		logger.Info("more output, of which the run's log has the end", "job", run.Job, "bytes", rest, "fire_id", run.FireID)
	}
}
