package scenario

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
)

func TestStandbyDuringASlowPeek(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		a, slow := c.start(scheduler.Config{}, nil), newGate(t)
		a.inject(func(_ context.Context, s step) error {
			if s.name == "Queues.Peek" {
				slow.wait()
			}
			return nil
		})
		slow.awaitArrival()
		require.NoError(t, c.Nodes().Standby(t.Context(), a.ID()))
		time.Sleep(2 * time.Second) // the node checks in, and says that it stands by
		c.create(due("later"))
		slow.open()
		time.Sleep(lease)
		assert.Empty(t, c.calls(""))
	})
}
