package cluster

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// unfinishedSuffix ends the name of a snapshot's directory until the snapshot is complete.
const unfinishedSuffix = ".tmp"

// snapshotStore is Raft's, with the latest snapshot at hand and each fault of the disk reported.
type snapshotStore struct {
	raft.SnapshotStore
	dir    string // empty in memory
	fail   func(error)
	newest atomic.Pointer[raft.SnapshotMeta]
}

func openSnapshots(cfg Config, stateDir string, fail func(error)) (*snapshotStore, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(stateDir, 1, raftLogger(cfg.Logger))
	if err != nil {
		return nil, err
	}
	s := &snapshotStore{SnapshotStore: files, dir: filepath.Join(stateDir, "snapshots"), fail: fail}
	if err := errors.Join(removeUnfinished(s.dir), s.refresh()); err != nil {
		return nil, err
	}
	return s, nil
}

// removeUnfinished deletes what a crash left of snapshots that were being written.
func removeUnfinished(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == unfinishedSuffix {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

func (s *snapshotStore) refresh() error {
	all, err := s.List()
	if len(all) > 0 {
		s.newest.Store(all[0])
	}
	return err
}

// latest has index 0 if there is no snapshot.
func (s *snapshotStore) latest() *raft.SnapshotMeta {
	if meta := s.newest.Load(); meta != nil {
		return meta
	}
	return new(raft.SnapshotMeta)
}

func (s *snapshotStore) check(err error) error {
	if err != nil {
		s.fail(fmt.Errorf("snapshot: %w", err))
	}
	return err
}

// Create implements raft.SnapshotStore.
func (s *snapshotStore) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration,
	membersIndex uint64, trans raft.Transport,
) (raft.SnapshotSink, error) {
	sink, err := s.SnapshotStore.Create(version, index, term, members, membersIndex, trans)
	if err == nil && s.dir != "" {
		// Raft syncs a snapshot's files but not their names, which a power loss could then take.
		err = syncDirs(filepath.Join(s.dir, sink.ID()+unfinishedSuffix))
	}
	return &snapshotSink{SnapshotSink: sink, store: s}, s.check(err)
}

// Open implements raft.SnapshotStore. It checks the file's checksum.
func (s *snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, data, err := s.SnapshotStore.Open(id)
	if err != nil && id == s.latest().ID && !errors.Is(err, os.ErrNotExist) {
		_ = s.check(fmt.Errorf("%s is damaged: %w", filepath.Join(s.dir, id), err))
	}
	return meta, data, err
}

type snapshotSink struct {
	raft.SnapshotSink
	store    *snapshotStore
	unsynced int
}

// snapshotSyncBytes of a snapshot go to the disk at a time. The log's syncs would wait behind one
// large sync at the end.
const snapshotSyncBytes = 2 << 20

func (s *snapshotSink) Write(b []byte) (int, error) {
	written, err := s.SnapshotSink.Write(b)
	if s.unsynced += written; err == nil && s.unsynced >= snapshotSyncBytes && s.store.dir != "" {
		s.unsynced, err = 0, syncTree(filepath.Join(s.store.dir, s.ID()+unfinishedSuffix))
	}
	return written, s.store.check(err)
}

func (s *snapshotSink) Close() error {
	err := errors.Join(s.SnapshotSink.Close(), s.store.refresh())
	if err == nil && s.store.dir != "" {
		err = makePrivate(filepath.Join(s.store.dir, s.ID()))
	}
	return s.store.check(err)
}
