package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"
)

const (
	roleLeader = "leader"
	// maxReadyLag is how many committed entries a node may have yet to apply, and be caught up.
	maxReadyLag = 1024
)

// Status is a node's own view of itself.
type Status struct {
	ID        string
	ClusterID string
	// Role is leader, follower or candidate.
	Role     string
	LeaderID string
	Term     uint64
	Epoch    uint64

	AppliedIndex  uint64
	CommitIndex   uint64
	LastIndex     uint64
	SnapshotIndex uint64
	// Lag is how many entries the node knows to be committed and has yet to apply.
	Lag uint64

	Voter bool
	// Ready means caught up and in touch with a leader.
	Ready bool
	// CutOffFor is how long the node has not been ready.
	CutOffFor time.Duration
}

// Status asks no other node, and does not wait for the store.
func (n *Node) Status() Status {
	_, leader := n.raft.LeaderWithID()
	s := Status{
		ID: n.cfg.ID, ClusterID: n.disk.identity.cluster(), LeaderID: nameOf(leader),
		Role: strings.ToLower(n.raft.State().String()), Term: n.raft.CurrentTerm(), Epoch: n.router.currentEpoch(),
		AppliedIndex: n.appliedIndex(), CommitIndex: n.raft.CommitIndex(), LastIndex: n.raft.LastIndex(),
		SnapshotIndex: n.disk.snapshots.latest().Index, Lag: n.lag(), Voter: n.isVoter(n.id), Ready: n.noteReadiness(),
	}
	if !s.Ready {
		s.CutOffFor = time.Since(*n.lastReady.Load())
	}
	return s
}

// appliedIndex covers every write that this node has answered. Raft raises its own index only after it has
// handed an entry to the FSM, and the FSM's leaves out Raft's own entries.
func (n *Node) appliedIndex() uint64 { return max(n.raft.AppliedIndex(), n.fsm.AppliedIndex()) }

func (n *Node) lag() uint64 {
	applied := n.appliedIndex()
	return max(n.leaderCommit.Load(), n.raft.CommitIndex(), applied) - applied
}

// noteReadiness reports whether the node is ready, and remembers when it last was. A follower whose
// disk hangs is not: it still forwards requests, but applies nothing and so wakes no subscriber.
func (n *Node) noteReadiness() bool {
	ready := n.router.wait() == nil && n.hasLeader() && n.lag() <= maxReadyLag && n.disk.log.stalledFor() < raftTimeout
	if ready {
		n.lastReady.Store(new(time.Now()))
	}
	return ready
}

// WaitReady waits until the node is ready, has failed or is closed.
func (n *Node) WaitReady(ctx context.Context) error {
	for !n.noteReadiness() {
		select {
		case <-n.router.wait():
		case <-time.After(retryInterval / 10):
		case <-ctx.Done():
			return ctx.Err()
		case <-n.ctx.Done():
			return context.Cause(n.ctx)
		}
	}
	return nil
}

// Follower is the leader's view of another member.
type Follower struct {
	ID string
	// Connected means that its forwarding stream is up.
	Connected bool
	// Refusing means that the last attempt to reach it found nothing listening.
	Refusing  bool
	SilentFor time.Duration
	Lag       uint64
}

// Followers asks no other node. It returns nil unless this node leads.
func (n *Node) Followers() []Follower {
	l := n.lead.Load()
	if l == nil {
		return nil
	}
	connected := make(map[raft.ServerID]bool)
	l.locked(func() {
		for _, s := range l.streams {
			connected[s.from] = connected[s.from] || !s.broken()
		}
	})
	followers := []Follower{}
	for _, member := range n.members() {
		if member.ID != n.id {
			matched, silentFor := n.transport.progress(member.ID)
			followers = append(followers, Follower{
				ID: nameOf(member.ID), Connected: connected[member.ID], Refusing: n.transport.refuses(member.ID, l.term),
				SilentFor: min(silentFor, time.Since(l.openedAt)), Lag: max(n.raft.CommitIndex(), matched) - matched,
			})
		}
	}
	return followers
}

// Member is one node of the cluster. The fields after Reachable are its own word.
type Member struct {
	ID        string
	Address   string
	Voter     bool
	Reachable bool

	Role         string
	Version      string
	Ready        bool
	Term         uint64
	AppliedIndex uint64
	// Lag is how many entries it is behind the most advanced member.
	Lag uint64
}

// Members asks each member for its status, and returns them by name. It needs no quorum.
func (n *Node) Members(ctx context.Context) []Member {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	servers := n.members()
	reports := n.poll(ctx, servers, "")
	var furthest uint64
	for _, r := range reports {
		furthest = max(furthest, r.AppliedIndex)
	}
	members := make([]Member, len(servers))
	for i, server := range servers {
		members[i] = Member{ID: nameOf(server.ID), Address: string(server.Address), Voter: server.Suffrage == raft.Voter}
		if r, ok := reports[server.ID]; ok {
			m := &members[i]
			m.Reachable, m.Role, m.Version, m.Ready = true, r.Role, r.Version, r.Ready
			m.Term, m.AppliedIndex, m.Lag = r.Term, r.AppliedIndex, furthest-r.AppliedIndex
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.ID, b.ID) })
	return members
}

// report is what a node tells its peers of itself.
type report struct {
	Status
	Server  raft.ServerID
	Version string
	// Founders are the names in its Peers.
	Founders []string

	// LastApplied is the last entry that the FSM took; LastTerm is the term of the last in the log.
	LastApplied, LastTerm                         uint64
	HasLeader, MayCampaign, Campaigning, Abstains bool
}

func (n *Node) report() report {
	r := report{
		Status: n.Status(), Server: n.id, Version: n.cfg.Version, Founders: slices.Sorted(maps.Keys(n.cfg.Peers)),
		LastApplied: n.fsm.AppliedIndex(),
		HasLeader:   n.hasLeader(), MayCampaign: n.mayCampaign(), Campaigning: n.contact.campaigning(), Abstains: n.abstains(),
	}
	if r.LastTerm = n.disk.log.termAt(r.LastIndex); r.LastTerm == 0 {
		r.LastTerm = n.disk.snapshots.latest().Term
	}
	return r
}

// poll returns the reports of the servers that answer before ctx ends. It asks the suspect too, but
// does not wait for it.
func (n *Node) poll(ctx context.Context, servers []raft.Server, suspect raft.ServerID) map[raft.ServerID]report {
	type answer struct {
		from raft.ServerID
		report
		err error
	}
	answers := make(chan answer, len(servers))
	awaited := 0
	for _, server := range servers {
		if server.ID == n.id {
			answers <- answer{from: n.id, report: n.report()}
		} else {
			n.spawn(func() {
				a := answer{from: server.ID}
				a.err = ask(n.transport, server, peerTimeout, frameStatus, struct{}{}, &a.report)
				answers <- a
			})
		}
		if server.ID != suspect {
			awaited++
		}
	}
	reports := make(map[raft.ServerID]report)
	for awaited > 0 {
		select {
		case a := <-answers:
			if a.err == nil {
				reports[a.from] = a.report
			}
			if a.from != suspect {
				awaited--
			}
		case <-ctx.Done():
			return reports
		}
	}
	return reports
}
