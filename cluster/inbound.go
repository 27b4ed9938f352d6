package cluster

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

var errAbstains = errors.New("this node takes no part in elections until it has its last append back")

// serveMessages answers a peer's messages, one at a time.
func (n *Node) serveMessages(c *peerConn, h hello) {
	sender := senderHeader(h.From, h.Address)
	for {
		kind, body, err := c.readFrame()
		if err != nil || h.To == "" && kind != frameStatus && kind != frameJoin {
			return
		}
		t := n.transport
		switch kind {
		case frameAppend:
			err = t.serveAppend(c, body, sender)
		case frameVote:
			err = answer(c, body, t.vote)
		case framePreVote:
			err = answer(c, body, t.preVote)
		case frameCampaign:
			err = answer(c, body, t.campaign)
		case frameSnapshot:
			_ = answer(c, body, func(req *raft.InstallSnapshotRequest) (*raft.InstallSnapshotResponse, error) {
				return t.install(req, io.LimitReader(patientConn{c}, req.Size))
			})
			return
		case frameStatus:
			err = answer(c, body, func(*struct{}) (report, error) { return n.report(), nil })
		case frameJoin:
			err = answer(c, body, func(*struct{}) (struct{}, error) {
				return struct{}{}, n.admitMember(raft.Server{ID: h.From, Address: raft.ServerAddress(h.Address)})
			})
		case frameRemove:
			err = answer(c, body, func(name *string) (struct{}, error) { return struct{}{}, n.removeMember(*name) })
		case frameTransfer:
			err = answer(c, body, func(name *string) (struct{}, error) { return struct{}{}, n.handOver(n.ctx, *name) })
		default:
			return
		}
		if err != nil {
			return
		}
	}
}

func answer[Q, A any](c *peerConn, body []byte, handle func(*Q) (A, error)) error {
	var question Q
	if err := json.Unmarshal(body, &question); err != nil {
		return err
	}
	result, err := handle(&question)
	if err != nil {
		return c.writeFrame(frameError, []byte(err.Error()))
	}
	return writeJSON(c, frameResult, result)
}

// deliver hands a message to Raft's main loop and waits for the answer.
func deliver[A any](t *transport, message raft.WithRPCHeader, data io.Reader) (*A, error) {
	answered := make(chan raft.RPCResponse, 1)
	select {
	case t.inbound <- raft.RPC{Command: message, Reader: data, RespChan: answered}:
	case <-t.node.ctx.Done():
		return nil, raft.ErrRaftShutdown
	}
	select {
	case response := <-answered:
		if result, ok := response.Response.(*A); ok && response.Error == nil {
			return result, nil
		}
		return nil, errors.Join(errors.New("raft refused the message"), response.Error)
	case <-t.node.ctx.Done():
		return nil, raft.ErrRaftShutdown
	}
}

func (t *transport) serveAppend(c *peerConn, body []byte, sender raft.RPCHeader) error {
	req, err := readAppend(c, body, sender)
	if err != nil {
		return err
	}
	resp, err := t.append(req)
	if err != nil {
		return err
	}
	_, err = c.Write(encodeAppendResult(nil, resp))
	t.applyNotice()
	return err
}

func (t *transport) append(req *raft.AppendEntriesRequest) (*raft.AppendEntriesResponse, error) {
	if req.Term >= t.node.raft.CurrentTerm() {
		defer t.node.contact.hear()()
		if req.LeaderCommitIndex > 0 {
			t.node.leaderCommit.Store(req.LeaderCommitIndex)
		}
	}
	if t.wouldWaitForStore(req) {
		t.offer(req)
		return &raft.AppendEntriesResponse{Term: req.Term, Success: true}, nil
	}
	// Raft would commit up to the end of this node's log, which may be an old leader's.
	req.LeaderCommitIndex = min(req.LeaderCommitIndex, req.PrevLogEntry+uint64(len(req.Entries)))

	// Raft looks for the previous entry in the log alone, and asks for snapshot after snapshot when
	// it is the one that a snapshot ends on. What a snapshot holds is committed, so it matches.
	if covered := t.node.disk.snapshots.latest().Index; req.PrevLogEntry > 0 && req.PrevLogEntry <= covered {
		req.PrevLogEntry, req.PrevLogTerm = 0, 0
		req.Entries = slices.DeleteFunc(req.Entries, func(entry *raft.Log) bool { return entry.Index <= covered })
	}
	return deliver[raft.AppendEntriesResponse](t, req, nil)
}

// backlogEntries is half of Raft's queue for the FSM. Once that is full, its main loop waits.
const backlogEntries = 64

// wouldWaitForStore reports a heartbeat of the present term that may queue behind a slow change.
// All followers apply that change at once, so their silence would depose a healthy leader. The
// answer vouches for no entry.
func (t *transport) wouldWaitForStore(req *raft.AppendEntriesRequest) bool {
	n := t.node
	return isHeartbeat(req) && req.Term == n.raft.CurrentTerm() &&
		n.raft.CommitIndex() >= n.fsm.AppliedIndex()+backlogEntries
}

// install refuses a snapshot that would take the node back. Raft installs any, a late duplicate too,
// and drops the whole log for it, with entries that this node has acknowledged.
func (t *transport) install(req *raft.InstallSnapshotRequest, data io.Reader) (*raft.InstallSnapshotResponse, error) {
	n := t.node
	if req.Term < n.raft.CurrentTerm() {
		return &raft.InstallSnapshotResponse{Term: n.raft.CurrentTerm()}, nil
	}
	defer n.contact.hear()()
	n.installing.Lock()
	defer n.installing.Unlock()
	if req.LastLogIndex <= n.disk.snapshots.latest().Index || n.disk.log.termAt(req.LastLogIndex) == req.LastLogTerm {
		_, err := io.Copy(io.Discard, data)
		return &raft.InstallSnapshotResponse{Term: req.Term, Success: true}, err
	}
	n.log.Info("installing a snapshot from the leader", "index", req.LastLogIndex, "bytes", req.Size)
	return deliver[raft.InstallSnapshotResponse](t, req, data)
}

func (t *transport) vote(req *raft.RequestVoteRequest) (*raft.RequestVoteResponse, error) {
	if t.node.abstains() {
		return nil, errAbstains
	}
	resp, err := deliver[raft.RequestVoteResponse](t, req, nil)
	if err == nil && resp.Granted {
		t.node.contact.campaignAt(time.Now())
	}
	return resp, err
}

func (t *transport) preVote(req *raft.RequestPreVoteRequest) (*raft.RequestPreVoteResponse, error) {
	if t.node.abstains() {
		return nil, errAbstains
	}
	return deliver[raft.RequestPreVoteResponse](t, req, nil)
}

// campaign starts an election at once, in which peers vote even though they still name a leader.
func (t *transport) campaign(req *raft.TimeoutNowRequest) (*raft.TimeoutNowResponse, error) {
	if !t.node.mayCampaign() {
		return nil, errors.New("node " + t.node.cfg.ID + " cannot lead now")
	}
	t.node.contact.campaignAt(time.Now())
	return deliver[raft.TimeoutNowResponse](t, req, nil)
}

// noteCommit takes the leader's word that its entry at the index is committed.
func (t *transport) noteCommit(leader raft.RPCHeader, term, index uint64) {
	t.notice.Store(&raft.AppendEntriesRequest{
		RPCHeader: leader, Term: term, PrevLogEntry: index, PrevLogTerm: term, LeaderCommitIndex: index,
	})
	t.applyNotice()
}

// applyNotice hands Raft the empty AppendEntries that the leader would send later, once the log
// has the entry. Raft checks it as it does any other.
func (t *transport) applyNotice() {
	notice := t.notice.Load()
	if notice == nil || t.node.raft.LastIndex() < notice.PrevLogEntry || !t.notice.CompareAndSwap(notice, nil) {
		return
	}
	t.offer(notice)
}

// offer hands Raft a message that needs no answer, unless its queue is full.
func (t *transport) offer(req *raft.AppendEntriesRequest) {
	select {
	case t.inbound <- raft.RPC{Command: req, RespChan: make(chan raft.RPCResponse, 1)}:
	default:
	}
}
