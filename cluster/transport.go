package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
)

const (
	maxAppendEntries = 64
	// slowBytesPerSecond is the least speed expected of a disk or a link.
	slowBytesPerSecond = 4 << 20
	maxIdleConns       = 3
)

var errLeadershipOver = errors.New("this node no longer replicates to that peer")

// transport carries Raft's messages between members. It is the project's own because Raft's TCP
// transport handles heartbeats outside Raft's main loop, where one from a newer leader lets the old
// leader store an entry under the new term, and replicas then diverge.
type transport struct {
	node    *Node
	inbound chan raft.RPC
	// notice is the latest commit that the leader has told of, as the message that applies it.
	notice atomic.Pointer[raft.AppendEntriesRequest]
	// urgent is the index up to which no follower rests.
	urgent atomic.Uint64

	mu    sync.Mutex
	links map[raft.ServerID]*link
}

// link is what this node knows of its connections to one member.
type link struct {
	idle []*peerConn
	down bool
	// refusedIn is the term in which the last attempt found nothing listening, or 0.
	refusedIn uint64
	answered  time.Time
	// matched is the last entry that the member is known to hold, learnt as the leader of term.
	matched, term uint64
	resting       bool
	wake          chan struct{} // ends a rest
}

func newTransport(n *Node) *transport {
	return &transport{node: n, inbound: make(chan raft.RPC, 16), links: make(map[raft.ServerID]*link)}
}

func (t *transport) withLink(id raft.ServerID, f func(*link)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.links[id] == nil {
		t.links[id] = &link{answered: time.Now(), wake: make(chan struct{}, 1)}
	}
	f(t.links[id])
}

// progress returns the last entry that a follower holds from this term, and its time of silence.
func (t *transport) progress(id raft.ServerID) (matched uint64, silentFor time.Duration) {
	term := t.node.raft.CurrentTerm()
	t.withLink(id, func(l *link) {
		if l.term == term {
			matched = l.matched
		}
		silentFor = time.Since(l.answered)
	})
	return matched, silentFor
}

func (t *transport) refuses(id raft.ServerID, term uint64) (refusing bool) {
	t.withLink(id, func(l *link) { refusing = l.refusedIn == term })
	return refusing
}

func timeToMove(bytes int64) time.Duration {
	return time.Duration(bytes) * (time.Second / slowBytesPerSecond)
}

// exchange runs one request and its answer on a pooled connection. If that connection had broken
// unnoticed, the exchange is repeated on a new one: every message here is safe to repeat.
func (t *transport) exchange(to raft.Server, timeout time.Duration, talk func(*peerConn) error) error {
	var c *peerConn
	t.withLink(to.ID, func(l *link) {
		if last := len(l.idle) - 1; last >= 0 {
			c, l.idle = l.idle[last], l.idle[:last]
		}
	})
	if c != nil {
		if err := t.talkOn(c, to.ID, timeout, talk); !isBroken(err) {
			return err
		}
	}
	c, _, err := t.node.dialMember(t.node.ctx, hello{To: to.ID}, to.Address)
	if err != nil {
		return err
	}
	return t.talkOn(c, to.ID, timeout, talk)
}

// isBroken reports whether a connection was refused or dropped, which a timeout does not show.
func isBroken(err error) bool {
	_, reported := errors.AsType[remoteError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	netErr, isNet := errors.AsType[net.Error](err)
	return err != nil && !reported && !unresolved && (!isNet || !netErr.Timeout())
}

func (t *transport) talkOn(c *peerConn, id raft.ServerID, timeout time.Duration, talk func(*peerConn) error) error {
	now := time.Now()
	_ = c.SetDeadline(now.Add(timeout))
	err := talk(c)
	var surplus []*peerConn
	t.withLink(id, func(l *link) {
		switch {
		case err != nil:
			surplus, l.idle = slices.Concat(l.idle, []*peerConn{c}), nil
		case len(l.idle) == maxIdleConns:
			surplus = []*peerConn{c}
		default:
			l.idle = append(l.idle, c)
		}
	})
	for _, c := range surplus {
		c.close()
	}
	return err
}

// persist repeats an attempt while this node leads the term and the peer is a member. Raft would
// back off for up to 10 s after failures, and keep a restarted node waiting that long.
func (t *transport) persist(to raft.ServerID, term uint64, attempt func() error) error {
	n := t.node
	<-n.started
	for {
		// A leader whose disk hangs falls silent, so that its followers replace it.
		if !n.disk.log.stalled() {
			err := attempt()
			t.noteAttempt(to, term, err)
			if err == nil {
				return nil
			}
		}
		_, isMember := n.member(to)
		if !isMember || !n.sleep(retryInterval) || n.raft.State() != raft.Leader || n.raft.CurrentTerm() != term {
			return errLeadershipOver
		}
	}
}

func (t *transport) noteAttempt(to raft.ServerID, term uint64, err error) {
	var wasDown bool
	t.withLink(to, func(l *link) {
		if l.refusedIn = 0; errors.Is(err, syscall.ECONNREFUSED) {
			l.refusedIn = term
		}
		if wasDown, l.down = l.down, err != nil; err == nil {
			l.answered = time.Now()
		}
	})
	switch {
	case t.node.ctx.Err() != nil:
	case err != nil && !wasDown:
		t.node.log.Warn("a follower is unreachable", "peer", nameOf(to), "error", err)
	case err == nil && wasDown:
		t.node.log.Info("a follower is reachable again", "peer", nameOf(to))
	}
}

// ask sends a JSON message to a member and reads its answer.
func ask[Q, A any](t *transport, to raft.Server, timeout time.Duration, kind frameKind, question Q, answer *A) error {
	<-t.node.started
	return t.exchange(to, timeout, func(c *peerConn) error { return converse(c, kind, question, answer) })
}

func converse[Q, A any](c *peerConn, kind frameKind, question Q, answer *A) error {
	if err := writeJSON(c, kind, question); err != nil {
		return err
	}
	return readJSON(c, answer)
}

// AppendEntries implements raft.Transport.
func (t *transport) AppendEntries(id raft.ServerID, address raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	if isHeartbeat(req) {
		t.node.sleep(UntilTick())
	}
	message := encodeAppend(nil, req)
	err := t.persist(id, req.Term, func() error {
		return t.exchange(raft.Server{ID: id, Address: address}, peerTimeout+timeToMove(int64(len(message))), func(c *peerConn) error {
			if _, err := c.Write(message); err != nil {
				return err
			}
			return readAppendResult(c, resp)
		})
	})
	if matched := req.PrevLogEntry + uint64(len(req.Entries)); err == nil && resp.Success && matched > 0 {
		t.advance(id, req.Term, matched)
	}
	return err
}

// InstallSnapshot implements raft.Transport.
func (t *transport) InstallSnapshot(id raft.ServerID, address raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	ctx, cancel := context.WithCancel(t.node.ctx)
	defer cancel()
	var c *peerConn
	if err := t.persist(id, req.Term, func() (err error) {
		c, _, err = t.node.dialMember(ctx, hello{To: id}, address)
		return err
	}); err != nil {
		return err
	}
	if err := writeJSON(c, frameSnapshot, req); err != nil {
		return err
	}
	if _, err := io.Copy(patientConn{c}, data); err != nil {
		return err
	}
	_ = c.SetDeadline(time.Now().Add(snapshotPatience + timeToMove(req.Size)))
	return readJSON(c, resp)
}

// snapshotPatience is how long the transfer of a snapshot may make no progress.
const snapshotPatience = 3 * time.Second

// patientConn fails only when it makes no progress, however long the whole transfer takes.
type patientConn struct{ c *peerConn }

func (p patientConn) Read(b []byte) (int, error) {
	_ = p.c.SetReadDeadline(time.Now().Add(snapshotPatience))
	return p.c.in.Read(b)
}

func (p patientConn) Write(b []byte) (int, error) {
	_ = p.c.SetWriteDeadline(time.Now().Add(snapshotPatience))
	return p.c.Write(b)
}

// RequestVote implements raft.Transport.
func (t *transport) RequestVote(id raft.ServerID, address raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	if t.node.abstains() {
		return errAbstains
	}
	return ask(t, raft.Server{ID: id, Address: address}, peerTimeout, frameVote, req, resp)
}

// RequestPreVote implements raft.WithPreVote.
func (t *transport) RequestPreVote(id raft.ServerID, address raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	if t.node.abstains() {
		return errAbstains
	}
	return ask(t, raft.Server{ID: id, Address: address}, peerTimeout, framePreVote, req, resp)
}

// TimeoutNow implements raft.Transport.
func (t *transport) TimeoutNow(id raft.ServerID, address raft.ServerAddress, req *raft.TimeoutNowRequest, resp *raft.TimeoutNowResponse) error {
	return ask(t, raft.Server{ID: id, Address: address}, peerTimeout, frameCampaign, req, resp)
}

// AppendEntriesPipeline implements raft.Transport. One entry is in flight at a time, so a pipeline
// would gain nothing, and Raft's can stay stuck after a follower's disk stalls.
func (t *transport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

// SetHeartbeatHandler implements raft.Transport. It does nothing: see transport.
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {}

// Consumer implements raft.Transport.
func (t *transport) Consumer() <-chan raft.RPC { return t.inbound }

// LocalAddr implements raft.Transport.
func (t *transport) LocalAddr() raft.ServerAddress {
	return raft.ServerAddress(t.node.cfg.raftAddress())
}

// EncodePeer implements raft.Transport.
func (t *transport) EncodePeer(_ raft.ServerID, address raft.ServerAddress) []byte {
	return []byte(address)
}

// DecodePeer implements raft.Transport.
func (t *transport) DecodePeer(address []byte) raft.ServerAddress {
	return raft.ServerAddress(address)
}
