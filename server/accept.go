package server

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/lockserver/lockserver/resp"
)

const (
	acceptRetryPause = 50 * time.Millisecond
	// maxRefusing bounds the connections past the limit that are being told so.
	maxRefusing = 64
)

// connections are the open client connections.
type connections struct {
	serving sync.WaitGroup

	mu       sync.Mutex
	byNumber map[uint64]*conn
}

func (cs *connections) add(c *conn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.byNumber[c.number] = c
}

func (cs *connections) remove(c *conn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.byNumber, c.number)
}

func (cs *connections) count() int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return len(cs.byNumber)
}

// all lists them, oldest first.
func (cs *connections) all() []*conn {
	cs.mu.Lock()
	all := slices.Collect(maps.Values(cs.byNumber))
	cs.mu.Unlock()
	slices.SortFunc(all, func(a, b *conn) int { return cmp.Compare(a.number, b.number) })
	return all
}

func (cs *connections) killAll() {
	for _, c := range cs.all() {
		c.kill()
	}
}

func (cs *connections) dismissAll() {
	for _, c := range cs.all() {
		c.dismiss()
	}
}

// accept serves the client listener until it is closed.
func (s *Server) accept(ctx context.Context) {
	refusing := make(chan struct{}, maxRefusing)
	for {
		raw, err := s.config.Listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.warn("cannot accept a client", "error", err)
			if !sleep(ctx, acceptRetryPause) {
				return
			}
		case s.pause.lately():
			_ = raw.Close()
		case s.conns.count() >= s.config.Limits.Connections:
			s.turnAway(raw, refusing)
		default:
			c := s.newConn(raw)
			s.conns.add(c)
			s.conns.serving.Go(c.serve)
		}
	}
}

// turnAway gives Redis's refusal where that is cheap, and otherwise just closes.
func (s *Server) turnAway(raw net.Conn, refusing chan struct{}) {
	s.stats.refuse(refusedConnection)
	s.warn("refused a client: the connection limit is reached", "limit", s.config.Limits.Connections)
	if s.config.TLS != nil || len(refusing) == cap(refusing) {
		_ = raw.Close()
		return
	}
	refusing <- struct{}{}
	s.conns.serving.Go(func() {
		_, _ = raw.Write(resp.Error("ERR max number of clients reached").Append(nil, resp.RESP2))
		linger(raw)
		_ = raw.Close()
		<-refusing
	})
}
