package cluster

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// campaignTime is how long an election that is under way keeps others from starting.
	campaignTime = 300 * time.Millisecond
	// canvassInterval is the pause between the first rounds of asking peers whether they have a leader.
	canvassInterval = 5 * time.Millisecond
)

// contact is what this node has lately heard from a leader.
type contact struct {
	lost chan struct{}

	mu        sync.Mutex
	heard     time.Time // zero if the leader is known to be gone
	listening int       // messages being handled: this node's own slow disk is not the leader's silence
	campaign  time.Time
}

// hear notes a message from the leader, until the returned function is called.
func (c *contact) hear() (done func()) {
	c.adjust(1)
	return func() { c.adjust(-1) }
}

func (c *contact) adjust(listening int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listening += listening
	c.heard, c.campaign = time.Now(), time.Time{}
}

func (c *contact) lose() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = time.Time{}
	signal(c.lost)
}

// trust is how much longer the leader counts as present without a further message.
func (c *contact) trust() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listening > 0 {
		return silenceLimit
	}
	return max(0, silenceLimit-time.Since(c.heard))
}

// campaignAt notes an election that this node started or voted in.
func (c *contact) campaignAt(at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.campaign = at
}

func (c *contact) campaigning() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.campaign) < campaignTime
}

// watchLeader replaces a lost leader sooner than Raft's timers would, with no jumpy timer: a node
// campaigns only when a majority has lost the leader and it is their best candidate. Raft's own
// election remains behind it, and alone decides who wins.
func (n *Node) watchLeader() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	pause := canvassInterval
	for {
		select {
		case <-timer.C:
		case <-n.contact.lost:
		case <-n.ctx.Done():
			return
		}
		n.noteReadiness()
		if n.hasLeader() {
			pause = canvassInterval
			timer.Reset(min(cmp.Or(n.contact.trust(), silenceLimit), UntilTick()))
			continue
		}
		if !n.mayCampaign() || n.contact.campaigning() {
			n.knock()
		} else if n.isBestCandidate() && !n.hasLeader() {
			_, _ = n.transport.campaign(&raft.TimeoutNowRequest{RPCHeader: senderHeader(n.id, n.cfg.raftAddress())})
		}
		timer.Reset(pause)
		pause = min(pause+canvassInterval, retryInterval)
	}
}

func (n *Node) hasLeader() bool {
	if n.raft.State() == raft.Leader {
		return !n.disk.log.stalled()
	}
	return n.contact.trust() > 0
}

// abstains reports whether the node lacks entries that it once acknowledged. Its vote could then
// elect a leader that lacks a committed entry.
func (n *Node) abstains() bool {
	<-n.started
	return n.raft.LastIndex() < n.disk.log.owed
}

func (n *Node) mayCampaign() bool {
	return n.raft.State() == raft.Follower && n.isVoter(n.id) && !n.retired.Load() && !n.abstains()
}

func (n *Node) isBestCandidate() bool {
	voters := n.voters()
	own := n.report()
	_, suspect := n.raft.LeaderWithID()
	ctx, cancel := context.WithTimeout(n.ctx, retryInterval)
	defer cancel()

	supporters := 0
	for _, r := range n.poll(ctx, voters, suspect) {
		if r.Campaigning || r.HasLeader && r.Role == roleLeader {
			return false
		}
		order := cmp.Or(cmp.Compare(r.LastTerm, own.LastTerm), cmp.Compare(r.LastIndex, own.LastIndex))
		switch {
		case r.HasLeader || r.Abstains:
		case r.MayCampaign && (order > 0 || order == 0 && r.Server < n.id):
			return false
		case order <= 0 && r.Term <= own.Term:
			supporters++
		}
	}
	return supporters > len(voters)/2
}
