package server

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/lockserver/lockserver/cluster"
)

// backlogTime lets the listener throw out the connections that were made during a pause.
const backlogTime = 50 * time.Millisecond

// pauseWatch notices that the whole process stood still for longer than the hold. Commands that
// arrived meanwhile are stale: their clients have given up, and may have resent them elsewhere.
type pauseWatch struct {
	now   func() time.Duration
	pulse atomic.Int64 // when the process was last seen running
}

// lately is true from the end of a pause until the connections of that time are all closed.
func (p *pauseWatch) lately() bool { return p.now()-time.Duration(p.pulse.Load()) > cluster.HoldTime }

// watchForPauses has a goroutine to itself, so that no wait for a lock can look like a pause.
func (s *Server) watchForPauses(ctx context.Context) {
	for {
		now := s.now()
		if length := now - time.Duration(s.pause.pulse.Load()); length > cluster.HoldTime {
			s.log.Warn("this process was paused; closing its client connections", "paused", length.Round(time.Millisecond))
			sleep(ctx, backlogTime)
			s.conns.killAll()
			now = s.now()
		}
		s.pause.pulse.Store(int64(now))
		if !sleep(ctx, cluster.UntilTick()) {
			return
		}
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
