package server

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/lockserver/lockserver/cluster"
)

// The phases of a server, in order.
const (
	serving   int32 = iota
	retiring        // unready; it hands over leadership
	withdrawn       // discovery sends clients elsewhere, and they are served until they go
	hangingUp       // each connection closes behind its next reply
)

const (
	// quietTime without a data command means that the clients have moved, or are idle. It outlasts
	// the second between Redisson's looks at the sentinels.
	quietTime = 1500 * time.Millisecond
	// hangUpTime is how long connections get to close behind a reply. That is when a pool is least
	// likely to be writing its next command, which it would have to give up for lost.
	hangUpTime = 250 * time.Millisecond
	// answerTime is enough for any request in flight to be answered.
	answerTime = cluster.HoldTime + 500*time.Millisecond
)

// Close stops the node gracefully: it hands its roles over, lets clients move to other nodes, and
// answers what it has accepted.
func (s *Server) Close() error {
	signal(s.closing)
	return s.Wait()
}

// Kill stops the node at once, as a crash would. It also cuts short a Close that is under way.
func (s *Server) Kill() error {
	s.kill()
	return s.Wait()
}

// Done is closed once the node has stopped, through Close or because it failed.
func (s *Server) Done() <-chan struct{} { return s.done }

// Wait waits until the node has stopped. It returns the cause if the node failed.
func (s *Server) Wait() error {
	<-s.done
	return s.err
}

func (s *Server) reached(phase int32) bool { return s.phase.Load() >= phase }

// shedding reports whether clients would be better off on another node.
func (s *Server) shedding() bool {
	return s.reached(hangingUp) || s.cutOff.Load() && !s.node.Status().Ready
}

// supervise owns the end of the server.
func (s *Server) supervise() {
	select {
	case <-s.closing:
		s.handOver(s.killed)
	case <-s.killed.Done():
	case <-s.node.Failed():
	}
	s.phase.Store(hangingUp)
	s.stopAccepting()
	s.conns.dismissAll()
	awaitFor(s.killed, answerTime, func() bool { return s.conns.count() == 0 })

	s.conns.killAll()
	s.stopWorkers()
	s.stopHTTP()
	closeErr := s.node.Close()
	s.conns.serving.Wait()
	s.workers.Wait()
	s.err = errors.Join(s.node.Err(), closeErr)
	close(s.done)
}

func (s *Server) stopAccepting() {
	_ = s.config.Listener.Close()
	s.accepting.Wait()
}

func (s *Server) handOver(ctx context.Context) {
	s.phase.Store(retiring)
	if !s.othersServe() {
		return
	}
	followed := s.topology().masterID == s.self.ID
	if followed && s.discovered.Load() {
		s.beginMove()
	}
	s.node.Retire(ctx)
	s.phase.Store(withdrawn)
	signal(s.topologyChanged)
	awaitFor(ctx, cluster.HoldTime, func() bool { return !s.othersServe() || !s.topology().serves(s.self.ID) })
	quiet := quietTime
	if followed && s.scanned.Load() {
		quiet = math.MaxInt64 // a cluster client looks only every 5 s, and closes its connections when it has moved
	}
	awaitFor(ctx, s.config.DrainTime, func() bool { return !s.othersServe() || !s.busyWithin(quiet) })

	s.move.Store(nil)
	s.stopAccepting()
	s.phase.Store(hangingUp)
	awaitFor(ctx, hangUpTime, func() bool { return !s.busyWithin(quietTime) })
}

// othersServe reports whether there is a node to hand anything over to.
func (s *Server) othersServe() bool {
	return s.inTouch() && len(s.topology().servingBut(s.self.ID)) > 0
}

// busyWithin reports whether an open connection has lately sent a data command.
func (s *Server) busyWithin(d time.Duration) bool {
	since := s.now() - d
	return slices.ContainsFunc(s.conns.all(), func(c *conn) bool {
		last := time.Duration(c.lastRequest.Load())
		return last != 0 && last > since
	})
}

func awaitFor(ctx context.Context, limit time.Duration, condition func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	await(ctx, condition)
}
