package transfer

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Export writes a dump. Unless forced, it stops as soon as it sees a live node, and leaves the dump without its end.
func Export(ctx context.Context, e *engine.Engine, w io.Writer, force bool) (Counts, error) {
	out, sum := bufio.NewWriterSize(w, 64<<10), sha256.New()
	lines := json.NewEncoder(io.MultiWriter(out, sum))
	clock, err := engine.Query(ctx, e, func(ctx context.Context, d *engine.Desk) (jobstore.Clock, error) {
		if err := checkQuiet(ctx, d, force); err != nil {
			return jobstore.Clock{}, err
		}
		return d.Clock(ctx)
	})
	if err != nil {
		return nil, err
	}
	if err := lines.Encode(header{formatName, version, clock.Now, force}); err != nil {
		return nil, err
	}
	counts := Counts{}
	for _, t := range tables() {
		// Each page is a read of its own, so that a slow writer holds no connection.
		for n := engine.PageSize; n == engine.PageSize; counts[t.name()] += int64(n) {
			if err := e.Read(ctx, func(ctx context.Context, d *engine.Desk) (err error) {
				if n, err = t.read(ctx, d.Tx, engine.PageSize); err != nil {
					return err
				}
				return checkQuiet(ctx, d, force)
			}); err != nil {
				return nil, err
			}
			if err := t.write(lines); err != nil {
				return nil, err
			}
		}
	}
	if err := lines.Encode(line[json.RawMessage]{End: &end{counts, hex.EncodeToString(sum.Sum(nil))}}); err != nil {
		return nil, err
	}
	return counts, out.Flush()
}

// checkQuiet refuses a database that has a live node, unless forced.
func checkQuiet(ctx context.Context, d *engine.Desk, force bool) error {
	if force {
		return nil
	}
	nodes, err := d.AllNodes(ctx)
	if err != nil || len(nodes) == 0 {
		return err
	}
	clock, err := d.Clock(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if node.Live(clock.Now) {
			return fmt.Errorf("%w: node %s is running", model.ErrConflict, node.ID)
		}
	}
	return nil
}
