package cluster

import (
	"sync"
	"time"
)

// maxInboxBytes is where the leader stops reading forwarded requests. Local ones need no bound of
// their own: each connection has at most one.
const maxInboxBytes = 8 << 20

// request is a call as the leader sees it: this node's own, or a follower's.
type request struct {
	payload string // empty for a barrier, which runs nothing and only waits for a commit
	counter uint64 // 0 for the fence that opens a stream
	call    *call
	stream  *inboundStream
	arrived time.Time
}

// inbox holds the requests that the leader has yet to run.
type inbox struct {
	ready chan struct{}

	mu       sync.Mutex
	room     sync.Cond
	requests []request
	bytes    int
	closed   bool
}

func newInbox() *inbox {
	in := &inbox{ready: make(chan struct{}, 1)}
	in.room.L = &in.mu
	return in
}

// put adds a request. Only a forwarded one waits for room.
func (in *inbox) put(r request) {
	r.arrived = time.Now()
	in.mu.Lock()
	for r.stream != nil && in.bytes > maxInboxBytes && !in.closed {
		in.room.Wait()
	}
	if !in.closed {
		in.requests = append(in.requests, r)
		in.bytes += len(r.payload)
	}
	in.mu.Unlock()
	signal(in.ready)
}

// take returns all waiting requests, and reuses spare for the next ones.
func (in *inbox) take(spare []request) []request {
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.requests
	in.requests, in.bytes = spare[:0], 0
	in.room.Broadcast()
	return taken
}

func (in *inbox) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.room.Broadcast()
}

// signal wakes the owner of a channel that has room for one value.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
