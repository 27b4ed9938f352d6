// Package server runs one lockserver node: it accepts Redis clients, keeps their session state and
// subscriptions, answers discovery commands, and sends all else through the cluster. It knows
// nothing of Raft's API.
package server

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/console"
	"github.com/lockserver/lockserver/locks"
	"github.com/lockserver/lockserver/luaengine"
	"github.com/lockserver/lockserver/store"
)

const (
	// warnInterval is the least time between two warnings with the same text.
	warnInterval = 10 * time.Second
	// pollInterval is for short waits on conditions that have no signal.
	pollInterval = 2 * time.Millisecond
)

// ErrClosed is WaitReady's answer once the node is closing.
var ErrClosed = errors.New("the server is closed")

// Server is a running node. Its methods are safe for concurrent use.
type Server struct {
	config  Config
	log     *slog.Logger
	self    command.NodeRecord
	boot    uint64 // tells this start's connections from those of earlier ones
	started time.Time
	node    *cluster.Node
	locks   *locks.Tracker // guarded like the store: read it inside node.View

	conns   connections
	hub     *hub
	waiters *waiters
	stats   *stats
	metrics *console.Metrics
	slowlog *slowlog
	pause   pauseWatch
	warned  sync.Map // a warning's text -> when it was last logged

	topologyChanged chan struct{}        // wakes upkeep
	registered      atomic.Bool          // the cluster knows of this start
	discovered      atomic.Bool          // a client has asked which node is the master
	scanned         atomic.Bool          // a cluster client has come
	move            atomic.Pointer[move] // set while a closing master's clients leave
	cutOff          atomic.Bool
	phase           atomic.Int32 // how far shutdown has come

	accepting   sync.WaitGroup
	workers     sync.WaitGroup
	stopWorkers context.CancelFunc
	stopHTTP    func()
	closing     chan struct{} // signalled by Close
	killed      context.Context
	kill        context.CancelFunc
	done        chan struct{}
	err         error // set before done closes
}

// Start opens the node's data and listeners and serves until Close. It does not wait for a leader;
// WaitReady does. ctx bounds the start alone.
func Start(ctx context.Context, config Config) (*Server, error) {
	config = config.withDefaults()
	s := &Server{
		config: config, log: config.Logger, boot: rand.Uint64() | 1, started: time.Now(),
		conns: connections{byNumber: map[uint64]*conn{}},
		hub:   newHub(), waiters: newWaiters(), stats: newStats(), slowlog: newSlowlog(), metrics: console.NewMetrics(config.Version),
		topologyChanged: make(chan struct{}, 1), closing: make(chan struct{}, 1), done: make(chan struct{}),
	}
	if err := s.open(ctx); err != nil {
		s.config.closeListeners()
		return nil, err
	}
	s.pause.now = s.now
	s.pause.pulse.Store(int64(s.now()))

	var working context.Context
	working, s.stopWorkers = context.WithCancel(context.WithoutCancel(ctx))
	s.killed, s.kill = context.WithCancel(working)
	s.stopHTTP = s.serveHTTP()
	s.accepting.Go(func() { s.accept(working) })
	s.workers.Go(func() { s.watchForPauses(working) })
	s.workers.Go(func() { s.watchHealth(working) })
	s.workers.Go(func() { s.upkeep(working) })
	s.workers.Go(func() { s.locks.Losses().Log(working, s.config.Logger) })
	go s.supervise()
	return s, nil
}

func (s *Server) open(ctx context.Context) error {
	config := &s.config
	if err := config.listen(ctx); err != nil {
		return err
	}
	address, err := config.advertisedAddress()
	if err != nil {
		return err
	}
	s.self = command.NodeRecord{ID: config.ID, Addr: address, Version: config.Version}

	data, limits := store.New(), config.Limits
	executor := command.NewExecutor(data, command.Config{
		MaxMemoryBytes: limits.MemoryBytes, ScriptCacheBytes: int64(limits.ScriptCacheBytes), Log: config.Logger,
		Lua: luaengine.Limits{
			SourceBytes: limits.ScriptSourceBytes, Work: limits.ScriptWork,
			MemoryBytes: limits.ScriptMemoryBytes, Depth: limits.ScriptDepth,
		},
	})
	s.locks = executor.Locks()
	s.locks.Losses().IgnoreBefore(time.Now())
	s.node, err = cluster.Start(cluster.Config{
		ID: config.ID, Version: config.Version, Dir: config.DataDir, Ephemeral: config.Ephemeral,
		PeerListener: config.PeerListener, PeerAdvertise: config.PeerAdvertise, Peers: config.Peers, Join: config.Join,
		TLS: config.PeerTLS, SnapshotEntries: config.SnapshotEntries, Logger: config.Logger,
		Dial: config.Dial, WallClock: config.WallClock, Hooks: s.metrics.Hooks(),
	}, data, executor, observer{s})
	return err
}

// Addr is the address of the client listener.
func (s *Server) Addr() string { return s.config.Listener.Addr().String() }

// PeerAddr is the address of the peer listener, or empty.
func (s *Server) PeerAddr() string { return addressOf(s.config.PeerListener) }

// HTTPAddr is the address of the HTTP listener, or empty.
func (s *Server) HTTPAddr() string { return addressOf(s.config.HTTPListener) }

func addressOf(listener net.Listener) string {
	if listener == nil {
		return ""
	}
	return listener.Addr().String()
}

// Status is the node's own view of its place in the cluster.
func (s *Server) Status() cluster.Status { return s.node.Status() }

// Ready reports whether the node is caught up, in touch with a leader and not closing.
func (s *Server) Ready() bool {
	return s.registered.Load() && !s.reached(retiring) && s.node.Status().Ready
}

// WaitReady waits until the node is ready, it stops, or ctx ends.
func (s *Server) WaitReady(ctx context.Context) error {
	switch {
	case !await(ctx, func() bool { return s.Ready() || s.reached(retiring) }):
		return ctx.Err()
	case s.reached(retiring):
		return errors.Join(ErrClosed, s.node.Err())
	}
	return nil
}

// await reports false if ctx ended before the condition held.
func await(ctx context.Context, condition func() bool) bool {
	for !condition() {
		if !sleep(ctx, pollInterval) {
			return false
		}
	}
	return true
}

// now reads the server's clock, which is monotonic and starts at zero.
func (s *Server) now() time.Duration { return time.Since(s.started) }

func (s *Server) connectionID(number uint64) command.ConnectionID {
	return command.ConnectionID{Node: s.config.ID, Boot: s.boot, Number: number}
}

// warn is for what clients can cause at any rate. The text must be a constant.
func (s *Server) warn(text string, attributes ...any) {
	if last, ok := s.warned.Load(text); ok && time.Since(last.(time.Time)) < warnInterval {
		return
	}
	s.warned.Store(text, time.Now())
	s.log.Warn(text, attributes...)
}
