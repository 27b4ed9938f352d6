package cluster

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// ErrDirInUse means that another process has the data directory.
var ErrDirInUse = errors.New("is in use by another lockserver: stop that one, or choose another directory with --data")

// A data directory holds:
//
//	state/node.db     term, vote, identities and the format version; its lock is the directory's
//	state/log/        the Raft log, and the mark of how far it was synced
//	state/snapshots/  the latest snapshot
//
// One folder holds it all so that a restore can replace it by renaming.
const (
	stateDir     = "state"
	stagingDir   = "state.new"
	nodeFile     = "node.db"
	logDir       = "log"
	lockPatience = 200 * time.Millisecond
)

// diskStepBytes are written or freed at a time by work in the background. The log's syncs would wait behind more.
const diskStepBytes = 2 << 20

// disk is all that a node keeps.
type disk struct {
	identity  *identity
	stable    raft.StableStore
	log       *logStore
	snapshots *snapshotStore
	trash     trash
	closers   []io.Closer
}

func damaged(dir string, cause error) error {
	return fmt.Errorf("the data in %s is damaged: %w. Move the directory away and start the node again to copy the data "+
		"from the other nodes, or restore a backup", dir, cause)
}

// openDisk opens and checks the node's data. Later faults of the disk are passed to fail.
func openDisk(cfg Config, fail func(error)) (*disk, error) {
	if cfg.Ephemeral {
		return openMemory(cfg, fail)
	}
	if _, err := os.Stat(filepath.Join(cfg.Dir, stagingDir)); err == nil {
		return nil, fmt.Errorf("a restore or recovery in %s did not finish: run it again", cfg.Dir)
	}
	return openState(cfg, filepath.Join(cfg.Dir, stateDir), fail)
}

func openMemory(cfg Config, fail func(error)) (*disk, error) {
	memory := raft.NewInmemStore()
	d := &disk{stable: memory, snapshots: &snapshotStore{SnapshotStore: raft.NewInmemSnapshotStore(), fail: fail}}
	d.log = &logStore{entries: memory, snapshots: d.snapshots, mark: noMark{}, fail: fail, logger: cfg.Logger}
	var err error
	d.identity, err = loadIdentity(memory, cfg)
	return d, err
}

func openState(cfg Config, dir string, fail func(error)) (_ *disk, err error) {
	d := new(disk)
	defer func() {
		if err != nil {
			_ = d.close()
		}
	}()
	failDisk := func(err error) {
		fail(fmt.Errorf("the disk under %s failed, and the node has stopped; free space or replace the disk, then start it again: %w", cfg.Dir, err))
	}
	if err := os.MkdirAll(filepath.Join(dir, logDir), 0o700); err != nil {
		return nil, fmt.Errorf("cannot use the data directory (--data): %w", err)
	}
	db, err := lockState(cfg, dir)
	if err != nil {
		return nil, err
	}
	d.closers = append(d.closers, db)
	// A killed node leaves writes in the page cache. It is about to find them, and vouch for them.
	if err := syncTree(dir); err != nil {
		return nil, fmt.Errorf("cannot sync the data directory %s: %w", cfg.Dir, err)
	}
	d.stable = haltingStable{db, failDisk}
	if d.identity, err = loadIdentity(db, cfg); err != nil {
		return nil, err
	}
	if d.snapshots, err = d.openSnapshots(cfg, dir, failDisk); err != nil {
		return nil, err
	}
	if d.log, err = d.openLog(cfg, filepath.Join(dir, logDir), failDisk); err != nil {
		return nil, err
	}

	if last, _ := d.log.LastIndex(); max(last, d.snapshots.latest().Index) > 0 && d.identity.cluster() == "" {
		return nil, damaged(cfg.Dir, errors.New(nodeFile+" is lost"))
	}
	return d, errors.Join(makePrivate(dir), syncDirs(filepath.Join(dir, logDir), dir, cfg.Dir, filepath.Dir(filepath.Clean(cfg.Dir))))
}

func lockState(cfg Config, dir string) (*raftboltdb.BoltStore, error) {
	db, err := raftboltdb.New(raftboltdb.Options{Path: filepath.Join(dir, nodeFile), BoltOptions: &bbolt.Options{Timeout: lockPatience}})
	if errors.Is(err, bbolt.ErrTimeout) { //nolint:staticcheck // the same value as in bbolt's errors package
		return nil, fmt.Errorf("the data directory %s %w", cfg.Dir, ErrDirInUse)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the data directory %s (--data): %w", cfg.Dir, err)
	}
	return db, nil
}

func (d *disk) close() (err error) {
	for _, closer := range slices.Backward(d.closers) {
		err = errors.Join(err, closer.Close())
	}
	d.trash.empty()
	return err
}

// makePrivate takes group's and others' rights off what the Raft libraries create.
func makePrivate(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Chmod(path, 0o700)
		}
		return os.Chmod(path, 0o600)
	})
}

// syncTree syncs a directory and all that is in it, so that what is read next is what the disk holds.
func syncTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), dropCached(f), f.Close())
	})
}

func syncDirs(dirs ...string) error {
	for _, dir := range dirs {
		f, err := os.Open(dir)
		if errors.Is(err, fs.ErrPermission) {
			continue // a parent that the node may not read is not one that it created anything in
		}
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// halt fails the node and ends the calling goroutine of Raft's. Raft answers an error from a write
// of its term, or a read of its log, with a panic, which would take an embedding program down.
func halt(fail func(error), err error) {
	fail(err)
	runtime.Goexit()
}

type haltingStable struct {
	raft.StableStore
	fail func(error)
}

func (s haltingStable) Set(key, value []byte) error {
	if err := s.StableStore.Set(key, value); err != nil {
		halt(s.fail, err)
	}
	return nil
}

func (s haltingStable) SetUint64(key []byte, value uint64) error {
	if err := s.StableStore.SetUint64(key, value); err != nil {
		halt(s.fail, err)
	}
	return nil
}
