package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"
)

// TransferLeadership makes the named voter the leader, or with an empty name any other that is ready.
func (n *Node) TransferLeadership(ctx context.Context, to string) error {
	_, before := n.raft.LeaderWithID()
	if to != "" && nameOf(before) == to {
		return nil
	}
	if err := n.onLeader(ctx, frameTransfer, to, func() error { return n.handOver(ctx, to) }); err != nil {
		return err
	}
	return n.until(ctx, changeTimeout, "the new leader has not been heard from", func() bool {
		_, leader := n.raft.LeaderWithID()
		return leader != before && n.noteReadiness()
	})
}

// Retire is for a node on its way to exit. It hands over leadership if it leads, and takes it no
// more; it goes on serving requests through the new leader.
func (n *Node) Retire(ctx context.Context) {
	n.retired.Store(true)
	if n.raft.State() != raft.Leader || len(n.voters()) == 1 {
		return
	}
	if err := n.TransferLeadership(ctx, ""); err != nil {
		n.log.Warn("leadership was not handed over", "error", err)
	}
}

// handOver ends the epoch, waits until the successor holds the whole log, and has it campaign.
// Raft's own transfer is not used: if it is interrupted, the node can refuse writes for good.
func (n *Node) handOver(ctx context.Context, to string) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	if n.raft.State() != raft.Leader {
		return errNotLeading
	}
	successor, err := n.chooseSuccessor(ctx, to)
	if err != nil {
		return err
	}
	n.log.Info("handing over leadership", "to", nameOf(successor.ID))
	n.setHandingOver(true)
	defer n.setHandingOver(false)

	// The barrier follows any entry that the epoch's end left on its way into the log.
	if err := n.until(ctx, raftTimeout, "the epoch did not end", func() bool { return n.lead.Load() == nil }); err != nil {
		return err
	}
	if err := n.await(n.raft.Barrier(raftTimeout)); err != nil {
		return err
	}
	if err := n.until(ctx, raftTimeout, nameOf(successor.ID)+" did not catch up", func() bool {
		matched, _ := n.transport.progress(successor.ID)
		return matched == n.raft.LastIndex()
	}); err != nil {
		return err
	}
	order := &raft.TimeoutNowRequest{RPCHeader: senderHeader(n.id, n.cfg.raftAddress())}
	if err := n.transport.TimeoutNow(successor.ID, successor.Address, order, new(raft.TimeoutNowResponse)); err != nil {
		return err
	}
	return n.until(ctx, raftTimeout, nameOf(successor.ID)+" did not take over", func() bool { return n.raft.State() != raft.Leader })
}

func (n *Node) setHandingOver(on bool) {
	n.handingOver.Store(on)
	signal(n.handOverChanged)
}

func (n *Node) chooseSuccessor(ctx context.Context, name string) (raft.Server, error) {
	candidates := n.voters()
	if name != "" {
		member, err := n.memberNamed(name)
		if err != nil {
			return member, err
		}
		candidates = []raft.Server{member}
	}
	ctx, cancel := context.WithTimeout(ctx, peerTimeout/2)
	defer cancel()
	reports := n.poll(ctx, candidates, "")
	var best raft.Server
	for _, c := range candidates {
		if r := reports[c.ID]; r.Ready && r.MayCampaign && r.LastIndex >= reports[best.ID].LastIndex {
			best = c
		}
	}
	switch {
	case best.ID != "":
		return best, nil
	case name != "":
		return best, fmt.Errorf("%s cannot lead now: it must be a ready voter", name)
	}
	return best, errors.New("no other voter is ready to lead")
}

// until waits for a condition that Raft offers no signal for.
func (n *Node) until(ctx context.Context, limit time.Duration, failure string, holds func() bool) error {
	for deadline := time.Now().Add(limit); !holds(); {
		if time.Now().After(deadline) || ctx.Err() != nil || !n.sleep(time.Millisecond) {
			return errors.New(failure)
		}
	}
	return nil
}
