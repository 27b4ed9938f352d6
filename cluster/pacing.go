package cluster

import (
	"time"

	"github.com/hashicorp/raft"
)

// restTime is how long replication to a follower pauses when the majority did not need it. That
// follower then gets many entries in one message and one fsync. It is also the most that a commit
// loses when a follower of the majority falters.
const restTime = 10 * time.Millisecond

// advance notes that a follower holds the log up to an index, and rests if it may.
func (t *transport) advance(id raft.ServerID, term, matched uint64) {
	wake := t.noteMatch(id, term, matched)
	if wake == nil {
		return
	}
	rest := time.NewTimer(restTime)
	defer rest.Stop()
	select {
	case <-rest.C:
	case <-wake:
	}
	t.withLink(id, func(l *link) { l.resting = false })
}

// noteMatch returns the channel that ends a rest, or nil if none is due. One is due if a majority that
// is not resting had the entry before this follower, and nothing that its clients wait for is on its way.
func (t *transport) noteMatch(id raft.ServerID, term, matched uint64) (wake <-chan struct{}) {
	voters := t.node.voters()
	catchingUp := t.node.raft.LastIndex() > matched+maxAppendEntries/2
	awaited := matched < t.urgent.Load()
	t.withLink(id, func(l *link) {
		l.matched, l.term = matched, term
		replicas := 1 // the leader
		for _, voter := range voters {
			if other := t.links[voter.ID]; other != nil && other != l && !other.resting && other.term == term && other.matched >= matched {
				replicas++
			}
		}
		if l.resting = replicas > len(voters)/2 && !catchingUp && !awaited; l.resting {
			wake = l.wake
		}
	})
	return wake
}

// hurry has every follower sent the next entry without a rest.
func (t *transport) hurry() {
	t.urgent.Store(t.node.raft.LastIndex() + 1)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, l := range t.links {
		signal(l.wake)
	}
}
