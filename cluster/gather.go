package cluster

import (
	"runtime"
	"time"
)

// Both times are a small part of a commit, and too short for a timer.
const (
	lullTime      = 30 * time.Microsecond
	maxGatherTime = 300 * time.Microsecond
	// enoughRequests share a commit so well that more are not worth a wait.
	enoughRequests = 128
)

// gather runs requests. If their entry could be sealed now, it goes on until there is a lull in them.
// Clients answered together come back together. Those that just miss an entry would wait out its whole commit.
func (l *lead) gather() {
	began := time.Now()
	for gathered, grewAt := 0, began; ; {
		var count int
		l.locked(func() {
			if l.work(); !l.inFlight && l.open.due && l.hasRoom() {
				count = len(l.open.held)
			}
		})
		now := time.Now()
		if count > gathered {
			gathered, grewAt = count, now
		}
		if count == 0 || count >= enoughRequests || now.Sub(grewAt) > lullTime || now.Sub(began) > maxGatherTime {
			return
		}
		runtime.Gosched()
		yieldCore()
	}
}
