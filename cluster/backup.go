package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"

	"github.com/lockserver/lockserver/raftfsm"
	"github.com/lockserver/lockserver/store"
)

// termKey is where Raft keeps its term.
var termKey = []byte("CurrentTerm")

// ErrDirNotEmpty means that a restore would replace a node's data, and was not asked to.
var ErrDirNotEmpty = errors.New("already holds a node's data")

// Backup writes a snapshot that holds every write acknowledged before the call, through any node.
func (n *Node) Backup(w io.Writer) error {
	if _, err := n.NewCaller().Do(""); err != nil {
		return errors.New("this node is not in touch with a leader, so a backup from it could be stale")
	}
	// On a follower the barrier's reply can come before its entry. The leader's commit index cannot.
	address, leader := n.raft.LeaderWithID()
	upTo, ok := n.reachable([]raft.Server{{ID: leader, Address: address}})[leader]
	if !ok {
		return errors.New("the leader changed: try again")
	}
	if err := n.until(context.Background(), changeTimeout, "this node is too far behind the leader", func() bool {
		return n.fsm.AppliedIndex() >= upTo.LastApplied
	}); err != nil {
		return err
	}
	committed, at := n.fsm.Committed()
	return raftfsm.WriteSnapshot(w, committed, at)
}

// Digest returns a hash of the committed state, and the index of the entry that led to it.
// Replicas at the same index have the same digest.
func (n *Node) Digest() (index uint64, digest [32]byte) {
	committed, at := n.fsm.Committed()
	return at.Index, committed.Digest()
}

// Restore makes cfg.Dir the only member of a new cluster that holds the backup's state, as changed
// by adjust. Other nodes join it with empty directories. If the directory holds data, the error is
// ErrDirNotEmpty unless replace is set; that data is then moved aside inside the directory.
func Restore(cfg Config, backup io.Reader, replace bool, adjust func(*store.Store) error) error {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return err
	}
	current := filepath.Join(cfg.Dir, stateDir)
	if _, err := os.Stat(current); err == nil {
		if !replace {
			return fmt.Errorf("%s %w", cfg.Dir, ErrDirNotEmpty)
		}
		// Data too damaged to open is what a restore is for.
		if db, err := lockState(cfg, current); err == nil {
			defer db.Close()
		} else if errors.Is(err, ErrDirInUse) {
			return err
		}
	}
	st, at, err := raftfsm.ReadSnapshot(backup)
	if err != nil {
		return err
	}
	return refound(cfg, st, at, adjust)
}

// Recover is Restore from the directory's own snapshot and log, for a cluster that has lost its
// majority for good. It applies every entry in the log, whether it was committed or not.
func Recover(cfg Config, adjust func(*store.Store) error) error {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return err
	}
	current := filepath.Join(cfg.Dir, stateDir)
	if _, err := os.Stat(current); err != nil {
		return fmt.Errorf("%s holds no data to recover (--data): %w", cfg.Dir, err)
	}
	replay := new(replayListener)
	d, err := openState(cfg, current, replay.Failed)
	if err != nil {
		return err
	}
	defer d.close()

	fsm := raftfsm.New(store.New(), replay)
	snapshot := d.snapshots.latest()
	if snapshot.Index > 0 {
		_, data, err := d.snapshots.Open(snapshot.ID)
		if err != nil {
			return damaged(cfg.Dir, err)
		}
		if err := errors.Join(fsm.Restore(data), data.Close()); err != nil {
			return err
		}
	}
	last, _ := d.log.LastIndex()
	for index := snapshot.Index + 1; index <= last && replay.err == nil; index++ {
		var entry raft.Log
		if err := d.log.read(index, &entry); err != nil {
			return damaged(cfg.Dir, err)
		}
		if entry.Type == raft.LogCommand {
			fsm.Apply(&entry)
		}
	}
	if replay.err != nil {
		return replay.err
	}
	st, at := fsm.Committed()
	return refound(cfg, st, at, adjust)
}

// replayListener follows an FSM that no node runs.
type replayListener struct{ err error }

func (*replayListener) Opened(raftfsm.Position, uint64)            {}
func (*replayListener) Committed(raftfsm.Position, *raftfsm.Entry) {}
func (*replayListener) Restored(raftfsm.Position)                  {}
func (r *replayListener) Failed(err error)                         { r.err = err }

// refound writes a new state folder beside the current one, and then swaps them.
func refound(cfg Config, st *store.Store, at raftfsm.Position, adjust func(*store.Store) error) error {
	if err := adjust(st); err != nil {
		return err
	}
	st.Seal()
	st.Commit()

	current, staging := filepath.Join(cfg.Dir, stateDir), filepath.Join(cfg.Dir, stagingDir)
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := writeState(cfg, staging, st, max(at.Index, 1)); err != nil {
		return errors.Join(err, os.RemoveAll(staging))
	}
	aside := current + ".replaced-" + time.Now().UTC().Format("20060102T150405.000Z")
	if err := os.Rename(current, aside); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return errors.Join(os.Rename(staging, current), syncDirs(cfg.Dir))
}

func writeState(cfg Config, dir string, st *store.Store, index uint64) (err error) {
	d, err := openState(cfg, dir, func(error) {}) // each call below returns its error
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	if err := d.identity.enter(rand.Text()); err != nil {
		return err
	}
	const term = 1
	if err := d.identity.stable.SetUint64(termKey, term); err != nil {
		return err
	}
	alone := raft.Configuration{Servers: []raft.Server{{ID: d.identity.server, Address: raft.ServerAddress(cfg.raftAddress())}}}
	sink, err := d.snapshots.Create(raft.SnapshotVersionMax, index, term, alone, index, new(transport))
	if err != nil {
		return err
	}
	if err := raftfsm.WriteSnapshot(sink, st, raftfsm.Position{Index: index}); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return errors.Join(sink.Close(), d.log.mark.set(syncMark{lastAppendFrom: index + 1, last: index}, true))
}
