package locks

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/lockserver/lockserver/store"
)

// Failed attempts write nothing, so only the leader knows of them, in tables of a
// fixed size. What is derived from them is an estimate, and starts over on a new leader.

// retryGapMs is the longest pause between the attempts of a waiter that polls.
const retryGapMs = 2000

var attemptSeed = maphash.MakeSeed()

type attemptID struct {
	space      store.Space
	key, owner string
}

// attempts remembers since when an owner has been trying for a lock.
type attempts [4096]attempt

type attempt struct {
	hash            uint64
	firstMs, lastMs int64
}

func (a *attempts) find(id attemptID) (slot *attempt, hash uint64) {
	hash = maphash.Comparable(attemptSeed, id)
	return &a[hash%uint64(len(a))], hash
}

// goesOn reports whether an owner who last tried a while ago has been waiting since.
func (t *Tracker) goesOn(a *attempt, space store.Space, key string, kind Kind) bool {
	return t.store.Time().LeaseMs-a.lastMs <= retryGapMs || kind != SetNX && (kind == Fair || waiters(t.store, space, key, kind) > 0)
}

func (t *Tracker) refused(space store.Space, key, owner string) {
	now := t.store.Time().LeaseMs
	a, hash := t.attempts.find(attemptID{space, key, owner})
	if a.hash != hash || !t.goesOn(a, space, key, kindOf(t.store.Peek(space, key))) {
		a.hash, a.firstMs = hash, now
	}
	a.lastMs = now
	t.contention.add(space, key, now)
}

// waited returns for how long an owner that now gets a lock has tried.
func (t *Tracker) waited(space store.Space, key, owner string, kind Kind) (ms int64) {
	a, hash := t.attempts.find(attemptID{space, key, owner})
	if a.hash != hash {
		return 0
	}
	if t.goesOn(a, space, key, kind) {
		ms = max(0, t.store.Time().LeaseMs-a.firstMs)
	}
	*a = attempt{}
	return ms
}

// Contended is a lock that has lately refused many attempts.
type Contended struct {
	Database int
	Name     string // cut to store.EventTextBytes
	Refusals int64  // halved each minute
}

const contentionHalfLifeMs = 60_000

// contention finds the most refused locks. Locks that share a slot wear each other's
// count down, so the busiest one keeps it.
type contention struct {
	slots  [512]Contended
	period int64
}

func (c *contention) add(space store.Space, key string, nowMs int64) {
	c.decay(nowMs)
	key = key[:min(len(key), store.EventTextBytes)]
	slot := &c.slots[maphash.Comparable(attemptSeed, attemptID{space: space, key: key})%uint64(len(c.slots))]
	switch {
	case slot.Name == key && slot.Database == int(space):
		slot.Refusals++
	case slot.Refusals > 0:
		slot.Refusals--
	default:
		*slot = Contended{int(space), strings.Clone(key), 1}
	}
}

func (c *contention) decay(nowMs int64) {
	if period := nowMs / contentionHalfLifeMs; period > c.period {
		for i := range c.slots {
			c.slots[i].Refusals >>= period - c.period
		}
		c.period = period
	}
}

// MostContended returns up to count locks, the most refused first.
func (t *Tracker) MostContended(count int) []Contended {
	t.contention.decay(t.store.Time().LeaseMs)
	top := slices.DeleteFunc(slices.Clone(t.contention.slots[:]), func(c Contended) bool { return c.Refusals == 0 })
	slices.SortFunc(top, func(a, b Contended) int {
		return cmp.Or(cmp.Compare(b.Refusals, a.Refusals), cmp.Compare(a.Name, b.Name))
	})
	return top[:min(count, len(top))]
}

// channelSpaces are where Redisson subscribes: sharded in cluster mode, else plainly.
var channelSpaces = [...]store.Space{store.Channels, store.ShardChannels}

func subscribers(s *store.Store, channel string) (count int) {
	for _, space := range channelSpaces {
		count += s.Peek(space, channel).Len()
	}
	return count
}

// waiters is exact for a fair lock. Otherwise it counts subscriptions, and all the
// threads of one Redisson client share one.
func waiters(s *store.Store, space store.Space, name string, kind Kind) int {
	switch kind {
	case SetNX:
		return 0
	case Fair:
		return queueOf(s, space, name).Len()
	default:
		if s.Len(store.Channels)+s.Len(store.ShardChannels) == 0 {
			return 0 // spares a listing the name of each lock's channel
		}
		return subscribers(s, kind.channel(name))
	}
}

func queueOf(s *store.Store, space store.Space, name string) store.Value {
	if queue := s.Peek(space, queuePrefix+tagged(name)); queue.Kind() == store.List {
		return queue
	}
	return store.Value{}
}
