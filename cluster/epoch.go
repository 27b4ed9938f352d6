package cluster

import (
	"math/rand/v2"

	"github.com/hashicorp/raft"

	"github.com/lockserver/lockserver/raftfsm"
)

// followLeadership ends the epoch at each change of Raft's leadership, and opens one while the
// node leads and is not handing over.
func (n *Node) followLeadership() {
	for {
		select {
		case <-n.raft.LeaderCh():
		case <-n.handOverChanged:
		case <-n.ctx.Done():
			return
		}
		nonce := rand.Uint64()
		n.fsm.Lock()
		n.endLead()
		n.openingNonce = nonce
		n.fsm.Unlock()
		if n.raft.State() == raft.Leader && !n.handingOver.Load() {
			n.raft.Apply(raftfsm.EncodeOpening(string(n.id), nonce), 0)
		}
	}
}

// endLead needs the FSM's lock.
func (n *Node) endLead() {
	if l := n.lead.Swap(nil); l != nil {
		l.end()
	}
}

// fsmListener is the node as the FSM calls it, with its lock held.
type fsmListener struct{ *Node }

func (n fsmListener) Opened(at raftfsm.Position, nonce uint64) {
	n.endLead()
	n.router.opened(at.Epoch)
	if report := n.cfg.Hooks.Epoch; report != nil {
		report()
	}
	if at.Leader != string(n.id) || nonce != n.openingNonce || n.ctx.Err() != nil {
		return
	}
	l := newLead(n.Node, at)
	n.lead.Store(l)
	n.router.connect(l.route)
	n.spawn(l.run)
}

func (n fsmListener) Committed(at raftfsm.Position, entry *raftfsm.Entry) {
	if len(entry.Changes) > 0 {
		n.observer.Committed(entry.Changes)
	}
	if l := n.lead.Load(); l != nil {
		l.release(at.Index)
	} else {
		n.router.committed(entry)
	}
}

func (n fsmListener) Restored(at raftfsm.Position) {
	n.endLead()
	n.router.skipped(at.Epoch)
	n.observer.Skipped()
}

func (n fsmListener) Failed(err error) { n.fail(err) }
