package cluster

import (
	"time"

	"github.com/lockserver/lockserver/store"
)

const (
	// maxClockLeadMs is how far the lease clock may run ahead of its last committed stamp.
	maxClockLeadMs = 1000
	// staleStampMs has an idle leader commit the clock at every other tick. A leader that dies takes
	// the time since its last stamp with it, which lengthens each lease.
	staleStampMs = 300
	// wallToleranceMs is how far the wall clock may drift before its offset is taken anew.
	wallToleranceMs = 5
)

// leaseClock is the leader's view of replicated time. Over no interval does it advance more than
// the monotonic clock did, which is why no lease ends early.
type leaseClock struct {
	monotonic func() time.Time
	wall      func() time.Time // nil: the monotonic reading's own time of day

	value        time.Duration
	readAt       time.Time
	paused       bool
	committedMs  int64
	wallOffsetMs int64
}

func newLeaseClock(committedMs int64, monotonic, wall func() time.Time) *leaseClock {
	return &leaseClock{
		monotonic: monotonic, wall: wall, readAt: monotonic(),
		value: time.Duration(committedMs) * time.Millisecond, committedMs: committedMs,
	}
}

// read advances the clock. Time that the cap cuts off is discarded, never made up.
func (c *leaseClock) read() store.Time {
	now := c.monotonic()
	if !c.paused {
		c.value = min(c.value+now.Sub(c.readAt), time.Duration(c.committedMs+maxClockLeadMs)*time.Millisecond)
	}
	c.readAt, c.paused = now, false

	if c.wall != nil {
		now = c.wall()
	}
	leaseMs := c.value.Milliseconds()
	if offset := now.UnixMilli() - leaseMs; max(offset-c.wallOffsetMs, c.wallOffsetMs-offset) > wallToleranceMs {
		c.wallOffsetMs = offset
	}
	return store.Time{LeaseMs: leaseMs, WallOffsetMs: c.wallOffsetMs}
}

// pause stops the clock until its next reading. An empty store commits no ticks, so a running
// clock would be at its cap when the first key arrives.
func (c *leaseClock) pause() { c.paused = true }
