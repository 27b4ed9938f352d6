package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"
)

// changeTimeout bounds one change of membership or leadership.
const changeTimeout = 5 * time.Second

// A member's Raft id is its name, a slash, and the random identity of its data directory. So a node
// that lost its data is a stranger to Raft, and cannot vote as its old self.
func nameOf(id raft.ServerID) string {
	name, _, _ := strings.Cut(string(id), "/")
	return name
}

func (n *Node) members() []raft.Server {
	return n.raft.GetConfiguration().Configuration().Servers
}

func (n *Node) voters() []raft.Server {
	return slices.DeleteFunc(slices.Clone(n.members()), func(s raft.Server) bool { return s.Suffrage != raft.Voter })
}

func (n *Node) findMember(match func(raft.ServerID) bool) (raft.Server, bool) {
	for _, member := range n.members() {
		if match(member.ID) {
			return member, true
		}
	}
	return raft.Server{}, false
}

func (n *Node) member(id raft.ServerID) (raft.Server, bool) {
	return n.findMember(func(other raft.ServerID) bool { return other == id })
}

func (n *Node) memberNamed(name string) (raft.Server, error) {
	member, ok := n.findMember(func(id raft.ServerID) bool { return nameOf(id) == name })
	if !ok {
		return member, fmt.Errorf("the cluster has no member named %q", name)
	}
	return member, nil
}

func (n *Node) isVoter(id raft.ServerID) bool {
	member, ok := n.member(id)
	return ok && member.Suffrage == raft.Voter
}

// RemoveMember takes a node out of the cluster, unless that would lose the quorum. A leader that is
// to go hands over first.
func (n *Node) RemoveMember(ctx context.Context, name string) error {
	if _, leader := n.raft.LeaderWithID(); nameOf(leader) == name && len(n.voters()) > 1 {
		if err := n.TransferLeadership(ctx, ""); err != nil {
			return err
		}
	}
	return n.onLeader(ctx, frameRemove, name, func() error { return n.removeMember(name) })
}

// onLeader runs local if this node leads, and otherwise sends the message to the leader.
func (n *Node) onLeader(ctx context.Context, kind frameKind, name string, local func() error) error {
	ctx, cancel := context.WithTimeout(ctx, HoldTime)
	defer cancel()
	if n.WaitReady(ctx) != nil {
		return errors.New("this node is not in touch with a leader: a majority of the voters must be up")
	}
	address, leader := n.raft.LeaderWithID()
	if leader == n.id {
		return local()
	}
	return ask(n.transport, raft.Server{ID: leader, Address: address}, 2*changeTimeout, kind, name, &struct{}{})
}

func (n *Node) removeMember(name string) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	member, err := n.memberNamed(name)
	if err != nil {
		return err
	}
	return n.remove(member.ID)
}

func (n *Node) remove(id raft.ServerID) error {
	rest := slices.DeleteFunc(n.voters(), func(s raft.Server) bool { return s.ID == id })
	if len(rest) == 0 {
		return fmt.Errorf("%s is the only voter and cannot be removed", nameOf(id))
	}
	if up := len(n.reachable(rest)); up <= len(rest)/2 {
		return fmt.Errorf("removing %s would lose the quorum: %d of the %d other voters answer; bring back or remove the dead ones first",
			nameOf(id), up, len(rest))
	}
	n.log.Info("removing a member", "peer", nameOf(id))
	return n.await(n.raft.RemoveServer(id, 0, changeTimeout))
}

func (n *Node) reachable(servers []raft.Server) map[raft.ServerID]report {
	ctx, cancel := context.WithTimeout(n.ctx, peerTimeout)
	defer cancel()
	return n.poll(ctx, servers, "")
}

// admitMember adds a node as a non-voter, in place of a dead member of the same name. A follower
// answers with the leader's address.
func (n *Node) admitMember(joiner raft.Server) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	if _, known := n.member(joiner.ID); known {
		return nil
	}
	if n.lead.Load() == nil {
		address, _ := n.raft.LeaderWithID()
		return errors.New(askLeaderPrefix + string(address))
	}
	if own, _ := n.member(n.id); string(own.Address) != n.cfg.raftAddress() {
		if err := n.await(n.raft.AddVoter(n.id, n.transport.LocalAddr(), 0, changeTimeout)); err != nil {
			return err
		}
	}
	name := nameOf(joiner.ID)
	if len(n.reachable([]raft.Server{joiner})) == 0 {
		return fmt.Errorf("the leader cannot reach %s at %s: check --peer-listen and --peer-advertise", name, joiner.Address)
	}
	if old, err := n.memberNamed(name); err == nil {
		if len(n.reachable([]raft.Server{old})) > 0 {
			return fmt.Errorf("a member named %s is running at %s: choose another --id", name, old.Address)
		}
		if err := n.remove(old.ID); err != nil {
			return err
		}
	}
	n.log.Info("adding a non-voter", "peer", name, "address", joiner.Address)
	return n.await(n.raft.AddNonvoter(joiner.ID, joiner.Address, 0, changeTimeout))
}

// promoteMembers makes a voter of each non-voter that has caught up, whenever this node leads.
func (n *Node) promoteMembers() {
	for n.sleep(UntilTick()) {
		if n.lead.Load() == nil || !n.changing.TryLock() {
			continue
		}
		for _, member := range n.members() {
			if member.Suffrage != raft.Voter && n.reachable([]raft.Server{member})[member.ID].Ready {
				n.log.Info("promoting a member to voter", "peer", nameOf(member.ID))
				if err := n.await(n.raft.AddVoter(member.ID, member.Address, 0, changeTimeout)); err != nil {
					n.log.Warn("the promotion failed", "peer", nameOf(member.ID), "error", err)
				}
			}
		}
		n.changing.Unlock()
	}
}

// await waits for one of Raft's futures, which may never answer once Raft has shut down.
func (n *Node) await(future raft.Future) error {
	answered := make(chan error, 1)
	go func() { answered <- future.Error() }()
	select {
	case err := <-answered:
		return err
	case <-n.ctx.Done():
		return context.Cause(n.ctx)
	}
}
