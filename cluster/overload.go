package cluster

import "time"

// Slow requests hold the store, so they delay the commits of others. The leader sees to it that a
// request which it runs is confirmed within its hold, and turns away one that might not be.
const (
	// slowRequestTime is far longer than a lock's script takes, and far shorter than the slowest command.
	slowRequestTime = 25 * time.Millisecond
	// maxQueueTime leaves a request the time for one slow command and a commit.
	maxQueueTime = HoldTime - 600*time.Millisecond
)

// hasRoom reports whether another request may run before the next commit.
func (l *lead) hasRoom() bool {
	return !l.open.slow && !l.sealed.slow && l.node.store.OpenBytes()+l.open.replyBytes < fullEntryBytes
}

// noteSlowness follows each request, and returns the time.
func (l *lead) noteSlowness(began time.Time) time.Time {
	now := time.Now()
	if now.Sub(began) > slowRequestTime {
		l.open.slow, l.open.due = true, true
	}
	return now
}

// turnAway needs no commit: a call is sent once, so only this leader could have run it.
func (l *lead) turnAway(r request) {
	if r.stream != nil {
		post(r.stream.out, frameBusy, r.counter, "")
	} else {
		l.node.router.finish(r.counter, result{err: ErrBusy})
	}
}
