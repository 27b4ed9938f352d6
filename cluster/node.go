package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/lockserver/lockserver/raftfsm"
	"github.com/lockserver/lockserver/store"
)

var errClosed = errors.New("the node is closed")

// Node is one member of a cluster. Its methods are safe for concurrent use.
type Node struct {
	cfg      Config
	id       raft.ServerID
	log      *slog.Logger
	store    *store.Store
	executor Executor
	observer Observer

	disk      *disk
	fsm       *raftfsm.FSM
	raft      *raft.Raft
	started   chan struct{} // closed once raft is set
	transport *transport
	router    *router
	contact   contact

	// lead is set while the node leads an epoch. It and openingNonce change under the FSM's lock.
	lead            atomic.Pointer[lead]
	openingNonce    uint64
	handingOver     atomic.Bool
	handOverChanged chan struct{}
	retired         atomic.Bool
	leaderCommit    atomic.Uint64
	lastReady       atomic.Pointer[time.Time]
	// formerPeer is the address of a node that knew this one by an earlier data directory.
	formerPeer atomic.Pointer[string]
	changing   sync.Mutex // one change of membership or leadership at a time
	installing sync.Mutex // one snapshot at a time, taken or installed

	// ctx ends, with the cause, when the node fails or is closed.
	ctx       context.Context
	stop      context.CancelCauseFunc
	failed    chan struct{}
	failOnce  sync.Once
	spawning  sync.RWMutex
	workers   sync.WaitGroup
	closeOnce func() error
}

// Start opens the data directory and runs a node on an empty store. It does not wait for a leader.
// The error is ErrDirInUse if another node has the directory.
func Start(cfg Config, st *store.Store, executor Executor, observer Observer) (*Node, error) {
	cfg, err := cfg.withDefaults()
	n := &Node{
		cfg: cfg, log: cfg.Logger, store: st, executor: executor, observer: observer,
		started: make(chan struct{}), failed: make(chan struct{}), handOverChanged: make(chan struct{}, 1),
		router: newRouter(rand.Uint64()), contact: contact{lost: make(chan struct{}, 1)},
	}
	n.ctx, n.stop = context.WithCancelCause(context.Background())
	n.closeOnce = sync.OnceValue(n.close)
	n.lastReady.Store(new(time.Now()))
	n.fsm = raftfsm.New(st, fsmListener{n})
	n.transport = newTransport(n)
	if err == nil {
		n.disk, err = openDisk(cfg, n.fail)
	}
	if err == nil {
		err = n.startRaft()
	}
	if err != nil {
		_ = n.Close()
		return nil, err
	}

	leaderChanges := make(chan raft.Observation, 1)
	n.raft.RegisterObserver(raft.NewObserver(leaderChanges, false, func(o *raft.Observation) bool {
		_, ok := o.Data.(raft.LeaderObservation)
		return ok
	}))
	n.spawn(func() { n.followLeader(leaderChanges) })
	n.spawn(n.followLeadership)
	n.spawn(n.watchLeader)
	n.spawn(n.promoteMembers)
	n.spawn(n.compactLog)
	if cfg.PeerListener != nil {
		n.spawn(n.acceptPeers)
	}
	if len(n.members()) == 0 {
		n.spawn(n.enterCluster)
	}
	return n, nil
}

func (n *Node) startRaft() error {
	n.id = n.disk.identity.server
	conf := raft.DefaultConfig()
	conf.LocalID, conf.Logger = n.id, raftLogger(n.log)
	conf.HeartbeatTimeout, conf.ElectionTimeout, conf.LeaderLeaseTimeout = raftTimeout, raftTimeout, raftTimeout
	conf.CommitTimeout = time.Second // followers learn of commits from notices
	conf.MaxAppendEntries, conf.BatchApplyCh = maxAppendEntries, true
	conf.SnapshotThreshold, conf.ShutdownOnRemove = math.MaxUint64, false
	conf.NoLegacyTelemetry = true
	cache, err := raft.NewLogCache(maxAppendEntries/2, n.disk.log)
	if err != nil {
		return err
	}

	// A failing disk ends the goroutine that met it (see halt), so this one must not be the caller's.
	go func() {
		defer close(n.started)
		n.raft, err = raft.NewRaft(conf, n.fsm, cache, n.disk.stable, n.disk.snapshots, n.transport)
	}()
	<-n.started
	if err = errors.Join(n.Err(), err); err != nil {
		return err
	}
	if n.abstains() {
		if len(n.voters()) < minRepairVoters {
			return damaged(n.cfg.Dir, errors.New("the last append to the log is lost, and no majority without this node can repair it"))
		}
		n.log.Warn("the last append to the log is torn; the other nodes will repair it", "index", n.disk.log.owed)
	}
	if len(n.members()) > 1 && n.cfg.PeerListener == nil {
		return fmt.Errorf("%s belongs to a cluster of %d nodes: start it with --peer-listen", n.cfg.Dir, len(n.members()))
	}
	return nil
}

// minRepairVoters is the smallest cluster that has a majority without one of its voters.
const minRepairVoters = 3

// spawn runs f on a goroutine that Close waits for. On a closed node it does nothing.
func (n *Node) spawn(f func()) {
	n.spawning.RLock()
	defer n.spawning.RUnlock()
	if n.ctx.Err() == nil {
		n.workers.Go(f)
	}
}

// sleep reports false if the node stopped first.
func (n *Node) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-n.ctx.Done():
		return false
	}
}

// fail stops the node's part in the cluster at once. Its owner still has to call Close.
func (n *Node) fail(cause error) {
	n.failOnce.Do(func() {
		n.stop(cause)
		n.router.close()
		if !errors.Is(context.Cause(n.ctx), errClosed) {
			close(n.failed)
		}
	})
}

// Failed closes when the node has stopped by itself, because its disk failed or its data is damaged.
func (n *Node) Failed() <-chan struct{} { return n.failed }

// Err says why the node failed, if it has.
func (n *Node) Err() error {
	if cause := context.Cause(n.ctx); !errors.Is(cause, errClosed) {
		return cause
	}
	return nil
}

// View calls read with the store locked. The view is local, and on the leader it includes changes
// that are not committed, so nothing read here is linearizable. read must not change the store.
func (n *Node) View(read func(*store.Store)) {
	n.fsm.Lock()
	defer n.fsm.Unlock()
	read(n.store)
}

// Close stops the node. Requests that are still waiting get an error.
func (n *Node) Close() error { return n.closeOnce() }

func (n *Node) close() error {
	n.spawning.Lock()
	n.stop(errClosed)
	n.spawning.Unlock()
	n.fsm.Lock()
	n.endLead()
	n.fsm.Unlock()
	n.router.close()
	if n.cfg.PeerListener != nil {
		_ = n.cfg.PeerListener.Close()
	}
	var err error
	if n.raft != nil {
		err = n.raft.Shutdown().Error()
	}
	n.workers.Wait()
	if n.disk != nil {
		err = errors.Join(err, n.disk.close())
	}
	return err
}
