package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"
	"github.com/hashicorp/raft-wal/segment"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// logStore is the Raft log. raft-wal checks nothing on reads, and silently drops all that follows
// a damaged frame or was in a lost file; so each entry carries a checksum, and a mark says how far
// the log must reach.
type logStore struct {
	entries   raft.LogStore
	snapshots *snapshotStore
	mark      marker
	fail      func(error)
	onSync    func(time.Duration)
	logger    *slog.Logger

	// owed is the last index that was synced before this start, if the log has lost it.
	owed uint64
	// grownBytes is the size of the entries since the latest snapshot.
	grownBytes atomic.Int64
	// overdueAt is when the append under way counts as a stall.
	overdueAt atomic.Pointer[time.Time]
	writing   sync.Mutex
}

func (d *disk) openLog(cfg Config, dir string, fail func(error)) (*logStore, error) {
	mark, synced, err := openMark(dir)
	if err != nil {
		return nil, err
	}
	d.closers = append(d.closers, mark)
	entries, err := wal.Open(dir, wal.WithLogger(raftLogger(cfg.Logger)), wal.WithSegmentSize(segmentBytes),
		wal.WithSegmentFiler(segment.NewFiler(dir, newSegmentFiles(&d.trash))))
	if err != nil {
		return nil, fmt.Errorf("cannot open the log in %s: %w", dir, err)
	}
	d.closers = append(d.closers, entries)
	l := &logStore{entries: entries, snapshots: d.snapshots, mark: mark, fail: fail, onSync: cfg.Hooks.Sync, logger: cfg.Logger}
	if err := l.verify(synced); err != nil {
		return nil, damaged(cfg.Dir, err)
	}
	if synced != nil {
		return l, nil
	}
	if last, _ := entries.LastIndex(); last == 0 && d.identity.cluster() != "" {
		return nil, damaged(cfg.Dir, errors.New("the log is lost"))
	}
	return l, mark.set(syncMark{}, true)
}

// verify reads the whole log, and makes sure that it goes on from the snapshot and reaches the mark.
func (l *logStore) verify(synced *syncMark) error {
	first, _ := l.entries.FirstIndex()
	last, _ := l.entries.LastIndex()
	snapshot := l.snapshots.latest()
	if first > snapshot.Index+1 {
		return fmt.Errorf("the log starts at entry %d and the snapshot ends at %d", first, snapshot.Index)
	}
	if first > last {
		return fmt.Errorf("the log starts at entry %d and ends at %d", first, last)
	}
	var entry raft.Log
	for index := max(first, 1); index <= last; index++ {
		if err := l.read(index, &entry); err != nil {
			return err
		}
		if index > snapshot.Index {
			l.grownBytes.Add(int64(len(entry.Data)))
		}
	}
	// A crash can come between installing a snapshot and dropping the log that it replaces.
	if last > 0 && first <= snapshot.Index && l.termAt(snapshot.Index) != snapshot.Term {
		if synced != nil && synced.lastAppendFrom > last+1 && synced.last > snapshot.Index {
			return fmt.Errorf("the log ends at entry %d, but reached %d", last, synced.last)
		}
		return l.DeleteRange(first, last)
	}
	if reach := max(last, snapshot.Index); synced != nil {
		if reach+1 < synced.lastAppendFrom {
			return fmt.Errorf("the log ends at entry %d, but reached %d", reach, synced.last)
		}
		if reach < synced.last {
			l.owed = synced.last
		}
	}
	return nil
}

func checksum(entry *raft.Log) []byte {
	header := binary.LittleEndian.AppendUint64(make([]byte, 0, 17), entry.Index)
	header = append(binary.LittleEndian.AppendUint64(header, entry.Term), byte(entry.Type))
	return binary.LittleEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(header, castagnoli), castagnoli, entry.Data))
}

func (l *logStore) read(index uint64, entry *raft.Log) (err error) {
	defer func() {
		if recover() != nil { // raft-wal's decoder panics on some damage
			err = fmt.Errorf("log entry %d cannot be decoded", index)
		}
	}()
	if first, _ := l.entries.FirstIndex(); index < first {
		return raft.ErrLogNotFound // raft-wal would still read it from its newest file
	}
	if err := l.entries.GetLog(index, entry); err != nil {
		return fmt.Errorf("log entry %d: %w", index, err)
	}
	if entry.Index != index || !slices.Equal(entry.Extensions, checksum(entry)) {
		return fmt.Errorf("log entry %d fails its checksum", index)
	}
	entry.Extensions = nil
	return nil
}

// termAt is 0 if the log does not hold the entry.
func (l *logStore) termAt(index uint64) uint64 {
	var entry raft.Log
	if l.read(index, &entry) != nil {
		return 0
	}
	return entry.Term
}

// stalled reports whether an append is taking far longer than its size explains.
func (l *logStore) stalled() bool { return l.stalledFor() > 0 }

func (l *logStore) stalledFor() time.Duration {
	if overdueAt := l.overdueAt.Load(); overdueAt != nil {
		return time.Since(*overdueAt)
	}
	return 0
}

// GetLog implements raft.LogStore.
func (l *logStore) GetLog(index uint64, entry *raft.Log) error {
	err := l.read(index, entry)
	if err == nil {
		return nil
	}
	// Compaction may have taken the entry's file away during the read.
	if first, _ := l.entries.FirstIndex(); index >= first && !errors.Is(err, raft.ErrLogNotFound) {
		halt(l.fail, err)
	}
	return raft.ErrLogNotFound
}

// StoreLog implements raft.LogStore.
func (l *logStore) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// maxEntryBytes leaves room for an entry's other fields. raft-wal would store a larger one, and never read it back.
const maxEntryBytes = segment.MaxEntrySize - 1024

// StoreLogs implements raft.LogStore. A leader whose entry it refuses steps down, which undoes the entry.
func (l *logStore) StoreLogs(entries []*raft.Log) error {
	summed := make([]*raft.Log, len(entries))
	var bytes int64
	for i, entry := range entries {
		if len(entry.Data) > maxEntryBytes {
			l.logger.Error("refusing an entry that is too large for the log", "bytes", len(entry.Data))
			return errors.New("the entry is too large")
		}
		summed[i] = &raft.Log{Index: entry.Index, Term: entry.Term, Type: entry.Type, Data: entry.Data, Extensions: checksum(entry)}
		bytes += int64(len(entry.Data))
	}
	started := time.Now()
	l.overdueAt.Store(new(started.Add(stallLimit + timeToMove(bytes))))
	defer l.overdueAt.Store(nil)
	l.writing.Lock()
	defer l.writing.Unlock()

	err := l.entries.StoreLogs(summed)
	if err == nil {
		err = l.mark.set(syncMark{lastAppendFrom: entries[0].Index, last: max(entries[len(entries)-1].Index, l.owed)}, false)
	}
	if err != nil {
		l.fail(err)
		return err
	}
	l.grownBytes.Add(bytes)
	if l.onSync != nil {
		l.onSync(time.Since(started))
	}
	return nil
}

// DeleteRange implements raft.LogStore.
func (l *logStore) DeleteRange(from, to uint64) (err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	if last, _ := l.entries.LastIndex(); to >= last {
		reach := l.snapshots.latest().Index
		if first, _ := l.entries.FirstIndex(); from > first {
			reach = from - 1
		}
		err = l.mark.set(syncMark{lastAppendFrom: reach + 1, last: max(reach, l.owed)}, true)
	}
	if err == nil {
		err = l.entries.DeleteRange(from, to)
	}
	if err != nil {
		l.fail(err)
	}
	return err
}

// FirstIndex implements raft.LogStore.
func (l *logStore) FirstIndex() (uint64, error) { return l.entries.FirstIndex() }

// LastIndex implements raft.LogStore.
func (l *logStore) LastIndex() (uint64, error) { return l.entries.LastIndex() }

// IsMonotonic implements raft.MonotonicLogStore: raft-wal can hold no gap.
func (l *logStore) IsMonotonic() bool { return true }
