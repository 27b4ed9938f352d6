package server

import (
	"container/list"
	"sync"
	"sync/atomic"
)

// waiters are this node's blocking pops, in a queue for each key. A change to a key wakes the first
// in its queue, and whoever leaves a queue wakes the next, so they are served in order of arrival.
type waiters struct {
	count atomic.Int64 // lets commits skip the mutex while nobody waits

	mu           sync.Mutex
	queues       map[queueKey]*list.List // of *waiter
	standingBack map[*waiter]struct{}
}

// queueKey keeps pops from lists apart from pops from sorted sets, as only one kind can be served.
type queueKey struct {
	database int
	key      string
	sorted   bool
}

type waiter struct {
	conn   *conn
	places map[queueKey]*list.Element
	due    atomic.Bool // a key has changed since the last try began

	// Guarded by the mutex of waiters.
	parked bool // a try has found nothing
	trying bool
}

func newWaiters() *waiters {
	return &waiters{queues: map[queueKey]*list.List{}, standingBack: map[*waiter]struct{}{}}
}

// join must precede the first try, or a change between that try and its reply would go unnoticed.
func (ws *waiters) join(c *conn, pop call) *waiter {
	keys := pop.spec.KeysOf(pop.args)
	if pop.spec.Name == "blmove" || pop.spec.Name == "brpoplpush" {
		keys = keys[:1]
	}
	w := &waiter{conn: c, places: make(map[queueKey]*list.Element, len(keys))}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.count.Add(1)
	for _, key := range keys {
		k := queueKey{c.profile.Database, key, pop.spec.Name[:2] == "bz"}
		if ws.queues[k] == nil {
			ws.queues[k] = list.New()
		}
		if w.places[k] == nil {
			w.places[k] = ws.queues[k].PushBack(w)
		}
	}
	return w
}

func (ws *waiters) leave(w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.count.Add(-1)
	delete(ws.standingBack, w)
	for k, place := range w.places {
		queue := ws.queues[k]
		wasFirst := queue.Front() == place
		queue.Remove(place)
		if queue.Len() == 0 {
			delete(ws.queues, k)
		} else if wasFirst {
			ws.wakeFirst(k)
		}
	}
	ws.release()
}

// mustStandBack reports whether a blocked pop is being served from one of w's keys. If so, w's
// connection is woken when that is over.
func (ws *waiters) mustStandBack(w *waiter) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if !ws.isBehindService(w) {
		return false
	}
	ws.standingBack[w] = struct{}{}
	return true
}

func (ws *waiters) isBehindService(w *waiter) bool {
	for k := range w.places {
		if first := ws.first(k); first.parked && (first.trying || first.due.Load()) {
			return true
		}
	}
	return false
}

func (ws *waiters) release() {
	for w := range ws.standingBack {
		if !ws.isBehindService(w) {
			delete(ws.standingBack, w)
			w.conn.wake()
		}
	}
}

func (ws *waiters) beginTry(w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	delete(ws.standingBack, w)
	w.trying = true
	w.due.Store(false)
}

// endTry is for a try that found nothing.
func (ws *waiters) endTry(w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.trying, w.parked = false, true
	ws.release()
}

// keyFilled is told that a key may have gained elements of a list or of a sorted set.
func (ws *waiters) keyFilled(k queueKey) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.queues[k] != nil {
		ws.wakeFirst(k)
	}
}

// anyKeyFilled is for changes that name no key.
func (ws *waiters) anyKeyFilled() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for k := range ws.queues {
		ws.wakeFirst(k)
	}
}

func (ws *waiters) first(k queueKey) *waiter { return ws.queues[k].Front().Value.(*waiter) }

func (ws *waiters) wakeFirst(k queueKey) {
	if w := ws.first(k); !w.due.Swap(true) {
		w.conn.wake()
	}
}
