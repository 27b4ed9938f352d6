package cluster

import (
	"slices"
	"time"

	"github.com/lockserver/lockserver/raftfsm"
	"github.com/lockserver/lockserver/store"
)

const (
	// fullEntryBytes is the size at which an entry takes no more requests.
	fullEntryBytes = 1 << 20
	// maxLoggedReplyBytes keeps an entry under the 64 MiB that the log can read back.
	maxLoggedReplyBytes = 16 << 20
	// workSlice is how long the leader runs requests before it looks after its entries.
	workSlice = 2 * time.Millisecond
	// noticeDelay is how long an idle leader waits for a next entry to carry the news of a commit.
	noticeDelay = 2 * time.Millisecond
	// lingerTime is how long a request that is not awaited waits for another to share its entry.
	lingerTime = 500 * time.Microsecond
)

// held is a reply that waits for its entry to commit.
type held struct {
	counter uint64
	stream  *inboundStream // nil for this node's own call
	reply   []byte
	changed bool
}

// batch is what one entry carries and releases.
type batch struct {
	entry      raftfsm.Entry
	held       []held
	slow       bool // a request in it was, so no other runs until it has committed
	replyBytes int
	due        bool // it must be sealed even if it changes nothing
	urgent     bool // clients of a follower may be waiting for it
	sealedAt   time.Time
	bytes      int
}

func (b *batch) reset() {
	clear(b.held)
	clear(b.entry.Outcomes)
	*b = batch{held: b.held[:0], entry: raftfsm.Entry{Outcomes: b.entry.Outcomes[:0], Fences: b.entry.Fences[:0]}}
}

// lead is this node's leadership of one epoch. Its goroutine runs requests in place on the store,
// and seals all that gathered while the previous entry was committing as the next entry.
type lead struct {
	node      *Node
	epoch     uint64
	term      uint64
	openedAt  time.Time
	route     *route
	inbox     *inbox
	committed chan struct{}
	linger    *time.Timer
	done      chan struct{}

	// The FSM's lock guards the rest.
	clock     *leaseClock
	now       func() store.Time
	open      *batch
	sealed    *batch
	inFlight  bool
	sequence  uint64
	taken     []request // out of the inbox; those from next on have not run
	next      int
	sweepDue  bool
	streams   map[uint64]*inboundStream // the latest of each origin
	lastIndex uint64                    // of the last committed entry
	ended     bool
}

func newLead(n *Node, at raftfsm.Position) *lead {
	l := &lead{
		node: n, epoch: at.Epoch, term: at.Term, lastIndex: at.Index, openedAt: time.Now(),
		inbox: newInbox(), committed: make(chan struct{}, 1), done: make(chan struct{}), linger: time.NewTimer(lingerTime),
		clock: newLeaseClock(n.fsm.StampMs(), time.Now, n.cfg.WallClock),
		open:  new(batch), sealed: new(batch), streams: make(map[uint64]*inboundStream),
	}
	l.now = l.clock.read
	l.route = &route{epoch: l.epoch, send: func(c *call) {
		l.inbox.put(request{payload: c.request, counter: c.counter, call: c})
	}}
	return l
}

func (l *lead) run() {
	ticker := time.NewTimer(UntilTick())
	defer ticker.Stop()
	idle := time.NewTimer(noticeDelay)
	defer idle.Stop()
	defer l.linger.Stop()
	for {
		select {
		case <-l.inbox.ready:
		case <-l.committed:
			idle.Reset(noticeDelay)
		case <-ticker.C:
			ticker.Reset(UntilTick())
			l.locked(l.tick)
		case <-idle.C:
			l.locked(l.noticeIfIdle)
		case <-l.linger.C:
			l.locked(func() { l.open.due = l.open.due || len(l.open.held) > 0 })
		case <-l.done:
			return
		}
		l.gather()
		var entry []byte
		l.locked(func() { entry = l.seal() })
		if entry != nil {
			// The future is not needed. The FSM reports the commit, and every failure of Apply
			// comes with a loss of leadership, which ends the epoch.
			l.node.raft.Apply(entry, 0)
		}
	}
}

func (l *lead) locked(f func()) {
	l.node.fsm.Lock()
	defer l.node.fsm.Unlock()
	if !l.ended {
		f()
	}
}

func (l *lead) tick() {
	if st := l.node.store; st.UserKeys() > 0 || st.Expiring(store.Settings) > 0 {
		l.sweepDue = true
		l.open.due = l.open.due || l.now().LeaseMs-l.clock.committedMs > staleStampMs
	} else if !l.inFlight {
		l.clock.pause()
	}
}

// work runs waiting requests until the open entry is full or the slice of time is used.
func (l *lead) work() {
	started := time.Now()
	for now := time.Now(); l.hasRoom(); {
		if l.next == len(l.taken) {
			clear(l.taken)
			if l.taken, l.next = l.inbox.take(l.taken), 0; len(l.taken) == 0 {
				return
			}
		}
		if now.Sub(started) > workSlice {
			signal(l.inbox.ready)
			return
		}
		l.next++
		l.execute(l.taken[l.next-1], now)
		now = l.noteSlowness(now)
	}
}

func (l *lead) execute(r request, now time.Time) {
	origin := l.node.router.origin
	switch {
	case r.counter == 0:
		l.fence(r.stream)
		return
	case r.stream != nil:
		if origin = r.stream.origin; l.streams[origin] != r.stream || r.stream.broken() {
			return
		}
	case !r.call.claimed.CompareAndSwap(false, true):
		return
	}
	if now.Sub(r.arrived) > maxQueueTime {
		l.turnAway(r)
		return
	}

	h := held{counter: r.counter, stream: r.stream}
	if r.payload != "" {
		before := l.node.store.OpenChanges()
		h.reply = l.node.executor.Execute(r.payload, l.now)
		h.changed = l.node.store.OpenChanges() != before
	}
	if h.changed {
		outcome := raftfsm.Outcome{Origin: origin, Counter: r.counter}
		if len(h.reply) <= maxLoggedReplyBytes {
			outcome.Reply = h.reply
		}
		l.open.entry.Outcomes = append(l.open.entry.Outcomes, outcome)
	}
	l.open.held = append(l.open.held, h)
	l.open.replyBytes += len(h.reply)
	if r.payload == "" || l.node.executor.Awaited() {
		l.open.due = true
	} else if len(l.open.held) == 1 {
		l.linger.Reset(lingerTime)
	}
}

// fence makes s the only stream of its origin whose requests run, and says so in the log.
func (l *lead) fence(s *inboundStream) {
	if old := l.streams[s.origin]; old != nil {
		if old.number > s.number {
			s.cut()
			return
		}
		old.cut()
	}
	l.streams[s.origin] = s
	l.open.entry.Fences = append(l.open.entry.Fences, raftfsm.Fence{Origin: s.origin, Stream: s.number})
	l.open.due = true
}

// seal returns the next entry, or nil if none is due or the previous one is still committing.
func (l *lead) seal() []byte {
	if l.inFlight {
		return nil
	}
	if l.sweepDue {
		l.sweepDue = l.node.executor.Sweep(l.now)
		l.open.due = l.open.due || l.sweepDue || l.node.store.OpenChanges() > 0
	}
	if !l.open.due {
		return nil
	}
	l.open, l.sealed, l.inFlight = l.sealed, l.open, true
	l.sequence++
	b := l.sealed
	b.entry.Epoch, b.entry.Sequence, b.entry.StampMs = l.epoch, l.sequence, l.now().LeaseMs
	data := l.node.fsm.Propose(&b.entry)
	if b.urgent = len(b.entry.Fences) > 0 || slices.ContainsFunc(b.entry.Changes, mayWakeClients); b.urgent {
		l.node.transport.hurry()
	}
	b.sealedAt, b.bytes = l.clock.readAt, len(data)
	return data
}

// release lets the replies of the sealed entry go, once the FSM has accepted it at the index.
func (l *lead) release(index uint64) {
	b := l.sealed
	l.lastIndex, l.clock.committedMs, l.inFlight = index, b.entry.StampMs, false
	if b.urgent {
		l.notice()
	}
	for _, h := range b.held {
		if h.stream != nil {
			h.stream.reply(h.counter, h.reply)
		} else {
			l.node.router.finish(h.counter, result{reply: h.reply})
		}
	}
	if report := l.node.cfg.Hooks.Commit; report != nil {
		report(len(b.held), b.bytes, time.Since(b.sealedAt))
	}
	b.reset()
	signal(l.committed)
}

// mayWakeClients is true of messages, subscriptions, and what a blocking pop waits for.
func mayWakeClients(c store.Change) bool {
	return c.Space == store.Channels || c.Space == store.Patterns || c.Space == store.ShardChannels ||
		c.Op == store.OpListInsert || c.Op == store.OpSetScore
}

// notice tells the followers of the last commit, which Raft would do only with its next entry.
func (l *lead) notice() {
	for _, s := range l.streams {
		s.notice(l.lastIndex)
	}
}

func (l *lead) noticeIfIdle() {
	if !l.inFlight {
		l.notice()
	}
}

// end undoes what is not committed. The sealed entry may still commit, and is then applied as a
// follower would; this node's calls that changed nothing in it are known to be without effect.
func (l *lead) end() {
	l.ended = true
	close(l.done)
	l.node.fsm.Abandon()
	router := l.node.router
	router.disconnect(l.route)
	l.inbox.close()
	for _, s := range l.streams {
		s.cut()
	}

	notApplied := result{err: ErrNotApplied}
	for _, b := range []*batch{l.sealed, l.open} {
		for _, h := range b.held {
			if h.stream == nil && (b == l.open || !h.changed) {
				router.finish(h.counter, notApplied)
			}
		}
	}
	for _, r := range append(l.taken[l.next:], l.inbox.take(nil)...) {
		if r.call != nil {
			router.finish(r.counter, notApplied)
		}
	}
}
