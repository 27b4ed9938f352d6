// Package raftfsm holds the entry and snapshot formats, and the raft.FSM that applies them to a
// store. It knows nothing of commands or Lua: the log holds changes.
package raftfsm

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/lockserver/lockserver/store"
)

// maxSpareChanges is the largest slice of decoded changes that is kept for the next entry.
const maxSpareChanges = 1 << 14

// Listener learns what the FSM has taken. It is called with the FSM locked.
type Listener interface {
	// Opened reports a new epoch. Uncommitted changes have been undone.
	Opened(at Position, nonce uint64)
	// Committed reports a batch that is now in the store. The entry is valid only during the call.
	Committed(at Position, entry *Entry)
	// Restored reports that a snapshot has replaced the store.
	Restored(at Position)
	// Failed reports data that cannot be applied. The FSM takes nothing after it.
	Failed(err error)
}

// FSM applies the log to a store. On the leader the store runs ahead of the log: changes are made
// in place, proposed, and then either confirmed by their own entry or undone.
//
// Its lock guards the store. Propose, Abandon and StampMs need it held; other methods take it.
type FSM struct {
	sync.Mutex
	store    *store.Store
	listener Listener
	at       Position
	stampMs  int64
	applied  atomic.Uint64
	proposed *Entry
	decoded  Entry
	failure  error
}

// New returns an FSM at the start of the log.
func New(st *store.Store, listener Listener) *FSM {
	return &FSM{store: st, listener: listener}
}

// StampMs is the lease clock as of the last committed entry.
func (f *FSM) StampMs() int64 { return f.stampMs }

// AppliedIndex is the index of the last entry that the FSM took.
func (f *FSM) AppliedIndex() uint64 { return f.applied.Load() }

// Propose seals the store's open changes into the entry, and returns it encoded. The entry must
// stay as it is until it is reported as committed, or Abandon is called.
func (f *FSM) Propose(entry *Entry) []byte {
	size := maxHeadBytes + f.store.OpenBytes()
	for _, o := range entry.Outcomes {
		size += len(o.Reply) + 8
	}
	entry.Changes = f.store.Seal()
	f.proposed = entry
	return entry.append(make([]byte, 0, size))
}

// Abandon undoes all that is not committed. If the proposed entry commits after all, it is applied
// as on a follower.
func (f *FSM) Abandon() {
	f.store.Abandon()
	f.store.SetTime(store.Time{LeaseMs: f.stampMs, WallOffsetMs: f.store.Time().WallOffsetMs})
	f.proposed = nil
}

// Apply implements raft.FSM.
func (f *FSM) Apply(log *raft.Log) any {
	f.Lock()
	defer f.Unlock()
	if f.failure != nil {
		return nil
	}
	if err := f.apply(log); err != nil {
		f.fail(fmt.Errorf("log entry %d cannot be applied: %w", log.Index, err))
	}
	return nil
}

func (f *FSM) fail(err error) {
	f.failure = err
	f.listener.Failed(err)
}

func (f *FSM) apply(log *raft.Log) error {
	head, err := decodeHead(log.Data)
	if err != nil {
		return err
	}
	if head.kind == kindOpening {
		f.Abandon()
		f.moveTo(Position{Index: log.Index, Epoch: log.Index, Term: log.Term, Leader: head.leader})
		f.listener.Opened(f.at, head.nonce)
		return nil
	}
	// Raft has no conditional append. A batch that was stored under another term, or after a
	// gap, was made from a state that the log does not lead to.
	if head.epoch != f.at.Epoch || log.Term != f.at.Term || head.sequence != f.at.Sequence+1 {
		return nil
	}

	entry := f.proposed
	if entry != nil {
		f.store.Commit()
		f.proposed = nil
	} else {
		entry = &f.decoded
		defer f.dropDecoded()
		if err := f.replay(head, log.Data); err != nil {
			return err
		}
	}
	f.stampMs = entry.StampMs
	next := f.at
	next.Index, next.Sequence = log.Index, head.sequence
	f.moveTo(next)
	f.listener.Committed(f.at, entry)
	return nil
}

func (f *FSM) moveTo(at Position) {
	f.at = at
	f.applied.Store(at.Index)
}

func (f *FSM) replay(head entryHead, data []byte) error {
	if err := f.decoded.decode(head, data); err != nil {
		return err
	}
	for _, change := range f.decoded.Changes {
		if err := f.store.Apply(change); err != nil {
			return err
		}
	}
	f.store.SetTime(store.Time{LeaseMs: f.decoded.StampMs, WallOffsetMs: f.store.Time().WallOffsetMs})
	return nil
}

// dropDecoded lets go of the entry's data, which the decoded changes point into.
func (f *FSM) dropDecoded() {
	clear(f.decoded.Changes)
	clear(f.decoded.Outcomes)
	if cap(f.decoded.Changes) > maxSpareChanges {
		f.decoded = Entry{}
	}
}

// Committed returns a copy of the committed state, which the caller may read without the lock.
func (f *FSM) Committed() (*store.Store, Position) {
	f.Lock()
	defer f.Unlock()
	return f.committed()
}

func (f *FSM) committed() (*store.Store, Position) {
	clone := f.store.Committed()
	clone.SetTime(store.Time{LeaseMs: f.stampMs})
	return clone, f.at
}

// Snapshot implements raft.FSM.
func (f *FSM) Snapshot() (raft.FSMSnapshot, error) {
	f.Lock()
	defer f.Unlock()
	if f.failure != nil {
		return nil, f.failure
	}
	clone, at := f.committed()
	return snapshot{clone, at}, nil
}

// Restore implements raft.FSM.
func (f *FSM) Restore(data io.ReadCloser) error {
	loaded, at, err := ReadSnapshot(data)
	f.Lock()
	defer f.Unlock()
	if err != nil {
		f.fail(fmt.Errorf("the snapshot cannot be read: %w", err))
		return err
	}
	f.Abandon()
	f.stampMs = loaded.Time().LeaseMs
	f.store.Replace(loaded)
	f.moveTo(at)
	f.listener.Restored(at)
	return nil
}

type snapshot struct {
	state *store.Store
	at    Position
}

// Persist implements raft.FSMSnapshot. Raft closes or cancels the sink.
func (s snapshot) Persist(sink raft.SnapshotSink) error { return WriteSnapshot(sink, s.state, s.at) }

// Release implements raft.FSMSnapshot.
func (snapshot) Release() {}
