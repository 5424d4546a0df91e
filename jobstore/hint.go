package jobstore

// Hint says that a trigger has come due, or soon will, at the front of a queue or behind it. The zero
// Hint says only that something has, somewhere.
type Hint struct {
	Queue Queue
	Due   Instant
}

// Merge makes h stand for other too, and returns it. A nil receiver stands for no hint.
func (h *Hint) Merge(other Hint) *Hint {
	switch {
	case h == nil:
		return new(other)
	case h.Queue == other.Queue:
		h.Due = min(h.Due, other.Due)
	default:
		*h = Hint{}
	}
	return h
}
