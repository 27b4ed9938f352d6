package locks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockserver/lockserver/store"
)

// maxListed bounds the holders and the queue that Inspect returns.
const maxListed = 1000

// Unknown stands for a time that does not apply, as -1 does for PTTL.
const Unknown = -1

// Reasons for which a live lock needs attention.
const (
	HeldLong      = "held-long"
	NoLease       = "no-lease"
	FreeYetQueued = "free-yet-queued"
)

// Lock sums up a live lock.
type Lock struct {
	Name      string
	Kind      Kind
	Holders   int
	Token     uint64 // of the oldest grant; 0 if there is none
	HeldMs    int64  // the age of that grant, or Unknown
	TTLMs     int64  // or Unknown
	Waiters   int
	Attention []string
}

// Details is all that is known of a live lock.
type Details struct {
	Lock
	HolderList []Holder // oldest first
	RenewedMs  int64    // how long ago the lease was last set, or Unknown
	Queue      []string // a fair lock's waiters, next first
	Count      int64    // a semaphore's free permits, or what a latch has left to count
	Estimates  []string // the figures that are not exact
}

// Holder is one grant of a live lock.
type Holder struct {
	ID         string // Redisson's field, or the fingerprint of a SET NX value
	Count      int64  // how often it has entered
	Token      uint64
	HeldMs     int64
	Addr, Name string // of the client
}

// Inspect describes a lock, unless nothing is held under that name.
func (t *Tracker) Inspect(space store.Space, name string) (Details, bool) {
	v := t.store.Lookup(space, name)
	if !isLive(v) {
		return Details{}, false
	}
	now := t.store.Time().LeaseMs
	d := Details{Lock: t.summarise(space, name, v), RenewedMs: Unknown}
	d.Waiters = waiters(t.store, space, name, d.Kind)
	if d.TTLMs != Unknown {
		d.RenewedMs = now - v.LeasedMs()
	}
	if d.Kind.counts() {
		d.Count, _ = integer(v.Text())
		d.Estimates = append(d.Estimates, "holders")
	}
	if d.Kind != Fair {
		d.Estimates = append(d.Estimates, "waiters")
	}
	for h := range v.Holders() {
		holder := Holder{ID: h.Field, Count: 1, Token: h.Token, HeldMs: now - h.SinceMs}
		holder.Addr, holder.Name = splitClient(h.Client)
		if d.Kind == SetNX {
			holder.ID = fingerprintID(store.Fingerprint(h.Value))
		} else {
			holder.Count, _ = integer(h.Value)
		}
		if d.HolderList = append(d.HolderList, holder); len(d.HolderList) == maxListed {
			break
		}
	}
	slices.SortStableFunc(d.HolderList, func(a, b Holder) int { return cmp.Compare(a.Token, b.Token) })
	for _, waiter := range queueOf(t.store, space, name).Elements(0, false) {
		if d.Queue = append(d.Queue, waiter); len(d.Queue) == maxListed {
			break
		}
	}
	return d, true
}

func fingerprintID(fingerprint uint32) string { return fmt.Sprintf("#%08x", fingerprint) }

func isLive(v store.Value) bool { return kindOf(v).counts() || v.HolderCount() > 0 && !misread(v) }

// summarise leaves out the waiters, which cost the most to count.
func (t *Tracker) summarise(space store.Space, name string, v store.Value) Lock {
	now, kind := t.store.Time().LeaseMs, kindOf(v)
	l := Lock{Name: name, Kind: kind, Holders: v.HolderCount(), HeldMs: Unknown, TTLMs: Unknown}
	for h := range v.Holders() {
		if l.Token == 0 || h.Token < l.Token {
			l.Token, l.HeldMs = h.Token, now-h.SinceMs
		}
	}
	if l.HeldMs > t.LongHoldMs() {
		l.Attention = append(l.Attention, HeldLong)
	}
	if v.Deadline() != store.NoDeadline {
		l.TTLMs = v.Deadline() - now
	} else if !kind.counts() {
		l.Attention = append(l.Attention, NoLease)
	}
	if kind == Semaphore {
		if out := t.store.Peek(space, permitsKey(name)); out.Kind() == store.SortedSet {
			l.Holders = out.Len()
		}
		if permits, _ := integer(v.Text()); permits > 0 && waiters(t.store, space, name, kind) > 0 {
			l.Attention = append(l.Attention, FreeYetQueued)
		}
	}
	return l
}

// Bounds of one page of List, which holds up all other commands while it runs.
const (
	MaxPageLocks = 200
	maxPageWork  = 5000 // in keys examined
	holderWork   = 2    // for looking at a grant
	descentWork  = 8    // for finding the cursor's place
)

// Filter picks the locks of a page.
type Filter struct {
	Match     func(name string) bool
	Attention bool // only those that need it
}

// List returns about count locks from a cursor, and the next cursor, as SCAN does.
// Among many other keys a page can be empty though it is not the last.
// It is valid until the next call.
func (t *Tracker) List(space store.Space, cursor uint64, count int, filter Filter) (page []Lock, next uint64) {
	if labelled, _ := t.store.Labelled(space); labelled == 0 {
		return nil, 0
	}
	count = min(count, MaxPageLocks)
	page = t.page[:0]
	for work := 0; work < maxPageWork && len(page) < count; {
		step := count - len(page)
		work += descentWork + step
		cursor = t.store.Scan(space, cursor, step, func(key string, v store.Value) {
			work += holderWork * v.HolderCount()
			if l, ok := t.listed(space, key, v, filter.Match); ok && (!filter.Attention || len(l.Attention) > 0) {
				l.Waiters = waiters(t.store, space, l.Name, l.Kind)
				page = append(page, l)
			}
		})
		if cursor == 0 {
			break
		}
	}
	t.page = page
	return page, cursor
}

// listed returns the row for a key: a live lock, or the queue of a fair one that is free.
func (t *Tracker) listed(space store.Space, key string, v store.Value, match func(string) bool) (Lock, bool) {
	if isLive(v) && match(key) {
		return t.summarise(space, key, v), true
	}
	if kindOf(v) != fairQueue {
		return Lock{}, false
	}
	names := untagged(strings.TrimPrefix(key, queuePrefix))
	held := func(name string) bool { return t.store.Peek(space, name).Exists() }
	if len(names) == 0 || slices.ContainsFunc(names, held) || !match(names[0]) {
		return Lock{}, false
	}
	return Lock{Name: names[0], Kind: Fair, HeldMs: Unknown, TTLMs: Unknown, Attention: []string{FreeYetQueued}}, true
}
