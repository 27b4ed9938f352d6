package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

// redialInterval is the least time between two forwarding streams to one leader.
const redialInterval = 20 * time.Millisecond

// followLeader keeps a forwarding stream to whichever other node Raft names as the leader.
func (n *Node) followLeader(changes <-chan raft.Observation) {
	var streams uint64
	for n.ctx.Err() == nil {
		ctx, cancel := context.WithCancel(n.ctx)
		stopped := make(chan struct{})
		address, id := n.raft.LeaderWithID()
		if id != "" {
			n.log.Info("leader elected", "leader", nameOf(id), "term", n.raft.CurrentTerm())
		}
		go func() {
			defer close(stopped)
			for id != "" && id != n.id && ctx.Err() == nil {
				pause := time.After(redialInterval)
				streams++
				n.forward(ctx, id, address, streams)
				select {
				case <-pause:
				case <-ctx.Done():
				}
			}
		}()
		select {
		case <-changes:
		case <-ctx.Done():
		}
		cancel()
		<-stopped
	}
}

// forward runs one stream until it breaks.
func (n *Node) forward(ctx context.Context, leader raft.ServerID, address raft.ServerAddress, number uint64) {
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	c, w, err := n.dialMember(ctx, hello{To: leader, Origin: n.router.origin, Stream: number}, address)
	if err != nil {
		if ctx.Err() == nil && (isBroken(err) || errors.Is(err, errNotLeading)) {
			n.contact.lose()
		}
		return
	}
	defer c.close()

	out := newOutbox()
	n.spawn(func() {
		defer cut()
		out.drain(c, ctx.Done())
	})
	via := &route{epoch: w.Epoch, stream: number, cut: cut, send: func(call *call) {
		post(out, frameRequest, call.counter, call.request)
	}}
	n.router.connect(via)
	defer n.router.disconnect(via)

	sender := senderHeader(leader, string(address))
	for {
		kind, body, err := c.readFrame()
		if err != nil {
			return
		}
		var number uint64
		if body, err = readNumbers(body, &number); err != nil {
			return
		}
		switch kind {
		case frameReply:
			n.router.finish(number, result{reply: body})
		case frameBusy:
			n.router.finish(number, result{err: ErrBusy})
		case frameNotice:
			n.transport.noteCommit(sender, w.Term, number)
		default:
			return
		}
	}
}
