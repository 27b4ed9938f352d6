package cluster

import (
	"context"

	"github.com/hashicorp/raft"
)

const errNotLeading = remoteError("this node does not lead")

// inboundStream is the leader's end of a follower's forwarding stream.
type inboundStream struct {
	from   raft.ServerID
	origin uint64
	number uint64
	out    *outbox
	done   <-chan struct{}
	cut    func()

	noticed uint64 // guarded by the FSM's lock
}

func (s *inboundStream) broken() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *inboundStream) reply(counter uint64, reply []byte) {
	if !s.broken() {
		post(s.out, frameReply, counter, reply)
	}
}

func (s *inboundStream) notice(index uint64) {
	if index > s.noticed && !s.broken() {
		s.noticed = index
		post(s.out, frameNotice, index, "")
	}
}

// awaitLead gives a node that Raft has just elected the time to open its epoch.
func (n *Node) awaitLead() (*lead, error) {
	var l *lead
	err := n.until(n.ctx, peerTimeout/2, "the leader has not opened its epoch yet", func() bool {
		l = n.lead.Load()
		return l != nil || n.raft.State() != raft.Leader
	})
	if err == nil && l == nil {
		err = errNotLeading
	}
	return l, err
}

// serveStream takes a follower's requests until the stream breaks or the epoch ends.
func (l *lead) serveStream(c *peerConn, h hello) {
	ctx, cut := context.WithCancel(l.node.ctx)
	defer cut()
	s := &inboundStream{from: h.From, origin: h.Origin, number: h.Stream, out: newOutbox(), done: ctx.Done(), cut: cut}
	l.node.spawn(func() {
		defer cut()
		s.out.drain(c, ctx.Done())
	})
	l.node.spawn(func() {
		select {
		case <-ctx.Done():
		case <-l.done:
		}
		c.close()
	})

	l.inbox.put(request{stream: s})
	for {
		kind, body, err := c.readFrame()
		if err != nil || kind != frameRequest {
			return
		}
		r := request{stream: s}
		if body, err = readNumbers(body, &r.counter); err != nil || r.counter == 0 {
			return
		}
		r.payload = string(body)
		l.inbox.put(r)
	}
}
