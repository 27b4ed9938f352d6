package cluster

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockserver/lockserver/raftfsm"
)

// call is one attempt at a request. It names one epoch, and no other runs it.
type call struct {
	request string
	began   time.Time     // the request's hold counts from here
	results chan<- result // has room for the one result that each call gets, and a provisional one

	counter uint64
	route   *route
	// claimed is set by whichever comes first: a local leader that runs the call, or its withdrawal.
	claimed atomic.Bool
	// blind is set once a snapshot has skipped entries that may have held the call.
	blind bool
	// withdrawn is set once its time is up.
	withdrawn bool
}

type result struct {
	reply []byte
	err   error
	// provisional marks the ErrUnknown of a call whose time is up. Its result is still to come.
	provisional bool
}

// route is a way to the leader of one epoch.
type route struct {
	epoch uint64
	// stream numbers a forwarding stream; it is 0 when this node leads.
	stream uint64
	// send must not block.
	send func(*call)
	// cut breaks a forwarding stream.
	cut func()
}

// router sends this node's calls to the leader and settles each of them from the node's own log:
// either an entry holds its outcome, or a fence or a later epoch shows that none ever will.
type router struct {
	origin uint64 // random for each start of the node

	mu      sync.Mutex
	route   *route
	changed chan struct{} // closed and replaced when a route becomes usable
	pending map[uint64]*call
	counter uint64
	epoch   uint64 // the latest that this node has applied
	fenced  uint64 // the latest of this node's streams whose fence it has applied
	closed  bool

	// One timer serves all calls, as one for each would be set and stopped on every request.
	timer   *time.Timer
	timerAt time.Time // the start of the hold that it is set for; zero if it is not set
}

func newRouter(origin uint64) *router {
	r := &router{origin: origin, changed: make(chan struct{}), pending: make(map[uint64]*call)}
	r.timer = time.AfterFunc(math.MaxInt64, r.withdrawOverdue)
	return r
}

// usable reports whether calls may take the route. A stream waits for its own fence, which shows
// that this node's log has caught up with the leader's.
func (r *router) usable() bool {
	return r.route != nil && r.route.epoch == r.epoch && (r.route.stream == 0 || r.route.stream == r.fenced)
}

// wait returns nil if a route is usable, and otherwise a channel that closes when one may be.
func (r *router) wait() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.usable() {
		return nil
	}
	return r.changed
}

func (r *router) currentEpoch() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.epoch
}

// send sends the call, or returns a channel that closes when it is worth trying again.
func (r *router) send(c *call) (routeChanged <-chan struct{}, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, ErrNotApplied
	}
	if !r.usable() {
		return r.changed, nil
	}
	r.counter++
	c.counter, c.route = r.counter, r.route
	r.pending[c.counter] = c
	r.watch(c)
	r.route.send(c)
	return nil, nil
}

// watch sees to it that the timer fires by the end of the call's hold.
func (r *router) watch(c *call) {
	if r.timerAt.IsZero() || c.began.Before(r.timerAt) {
		r.timerAt = c.began
		r.timer.Reset(HoldTime - time.Since(c.began))
	}
}

func (r *router) withdrawOverdue() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timerAt = time.Time{}
	for _, c := range r.pending {
		switch {
		case c.withdrawn:
		case time.Since(c.began) < HoldTime:
			r.watch(c)
		default:
			r.withdraw(c)
		}
	}
}

// withdraw keeps a call whose time is up from running later, as far as that can still be done.
func (r *router) withdraw(c *call) {
	c.withdrawn = true
	if c.route.stream != 0 {
		c.route.cut()
	} else if c.claimed.CompareAndSwap(false, true) {
		r.settle(c.counter, result{err: ErrNotApplied})
		return
	}
	c.results <- result{err: ErrUnknown, provisional: true}
}

func (r *router) connect(to *route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.route = to
	r.announce()
}

func (r *router) disconnect(from *route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.route == from {
		r.route = nil
	}
}

func (r *router) announce() {
	close(r.changed)
	r.changed = make(chan struct{})
}

// finish gives a call its result, unless it has one.
func (r *router) finish(counter uint64, res result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settle(counter, res)
}

func (r *router) settle(counter uint64, res result) {
	if c := r.pending[counter]; c != nil {
		delete(r.pending, counter)
		c.results <- res
	}
}

// settleUnseen settles calls that no later entry can hold, and that no earlier one was seen to.
func (r *router) settleUnseen(over func(*route) bool) {
	for counter, c := range r.pending {
		switch {
		case !over(c.route):
		case c.blind:
			r.settle(counter, result{err: ErrUnknown})
		default:
			r.settle(counter, result{err: ErrNotApplied})
		}
	}
}

// committed reads the outcomes and fences of this node from a committed entry.
func (r *router) committed(entry *raftfsm.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, outcome := range entry.Outcomes {
		switch {
		case outcome.Origin != r.origin:
		case outcome.Reply != nil:
			r.settle(outcome.Counter, result{reply: outcome.Reply})
		case r.pending[outcome.Counter] != nil:
			r.pending[outcome.Counter].blind = true // only the leader has so long a reply
		}
	}
	for _, fence := range entry.Fences {
		if fence.Origin == r.origin {
			r.fenced = fence.Stream
			r.settleUnseen(func(taken *route) bool { return taken.stream < fence.Stream })
			r.announce()
		}
	}
}

// opened notes the start of an epoch, which ends all earlier ones.
func (r *router) opened(epoch uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.enter(epoch)
}

func (r *router) enter(epoch uint64) {
	r.epoch = epoch
	r.settleUnseen(func(taken *route) bool { return taken.epoch < epoch })
}

// skipped notes that a snapshot took the node to the given epoch.
func (r *router) skipped(epoch uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.goBlind()
	r.enter(epoch)
	if r.route != nil && r.route.stream != 0 {
		r.route.cut() // its fence may have been skipped too
		r.route = nil
	}
}

func (r *router) goBlind() {
	for _, c := range r.pending {
		c.blind = true
	}
}

func (r *router) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed, r.route = true, nil
	r.timer.Stop()
	r.goBlind()
	r.settleUnseen(func(*route) bool { return true })
	r.announce()
}
