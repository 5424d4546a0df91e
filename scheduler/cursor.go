package scheduler

import (
	"fmt"
	"strings"

	"github.com/quartzite/quartzite/jobstore"
)

// cursor is a place in a listing of runs or misfires.
type cursor struct {
	open bool // among the open runs
	jobstore.Position
}

func (c cursor) String() string {
	return fmt.Sprintf("%t.%x.%x.%x", c.open, int64(c.At), c.ID, c.Token)
}

func parseCursor(text string) (c cursor, err error) {
	if text == "" {
		return c, nil
	}
	open, position, _ := strings.Cut(text, ".")
	c.open = open == "true"
	if _, err := fmt.Sscanf(position, "%x.%x.%x", &c.At, &c.ID, &c.Token); err != nil || c.String() != text {
		return c, invalid("cursor", "%.80q is not one that a listing gave", text)
	}
	return c, nil
}
