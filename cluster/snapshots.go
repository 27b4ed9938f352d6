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

const (
	// unfinishedSuffix ends the name of a snapshot's directory until the snapshot is complete.
	unfinishedSuffix = ".tmp"
	snapshotDataFile = "state.bin"
)

// snapshotStore is Raft's, with the latest snapshot at hand and each fault of the disk reported.
type snapshotStore struct {
	raft.SnapshotStore
	dir     string // empty in memory
	fail    func(error)
	trash   *trash
	readers atomic.Int64
	newest  atomic.Pointer[raft.SnapshotMeta]
}

func (d *disk) openSnapshots(cfg Config, stateDir string, fail func(error)) (*snapshotStore, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(stateDir, 1, raftLogger(cfg.Logger))
	if err != nil {
		return nil, err
	}
	s := &snapshotStore{SnapshotStore: files, dir: filepath.Join(stateDir, "snapshots"), fail: fail, trash: &d.trash}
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
	s.readers.Add(1)
	meta, data, err := s.SnapshotStore.Open(id)
	if err == nil {
		return meta, snapshotReader{data, s}, nil
	}
	s.readers.Add(-1)
	if id == s.latest().ID && !errors.Is(err, os.ErrNotExist) {
		_ = s.check(fmt.Errorf("%s is damaged: %w", filepath.Join(s.dir, id), err))
	}
	return nil, nil, err
}

type snapshotReader struct {
	io.ReadCloser
	store *snapshotStore
}

func (r snapshotReader) Close() error {
	defer r.store.readers.Add(-1)
	return r.ReadCloser.Close()
}

type snapshotSink struct {
	raft.SnapshotSink
	store    *snapshotStore
	unsynced int
}

func (s *snapshotSink) Write(b []byte) (int, error) {
	written, err := s.SnapshotSink.Write(b)
	if s.unsynced += written; err == nil && s.unsynced >= diskStepBytes && s.store.dir != "" {
		s.unsynced, err = 0, syncTree(filepath.Join(s.store.dir, s.ID()+unfinishedSuffix))
	}
	return written, s.store.check(err)
}

// Close deletes the snapshot before, which may still be on its way to a follower.
func (s *snapshotSink) Close() (err error) {
	finish := func() (unread bool) {
		err = errors.Join(s.SnapshotSink.Close(), s.store.refresh())
		return err == nil && s.store.readers.Load() == 0
	}
	if s.store.dir == "" {
		finish()
		return s.store.check(err)
	}
	s.store.trash.remove(filepath.Join(s.store.dir, s.store.latest().ID, snapshotDataFile), finish)
	if err == nil {
		err = makePrivate(filepath.Join(s.store.dir, s.ID()))
	}
	return s.store.check(err)
}
