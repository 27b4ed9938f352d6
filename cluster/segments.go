package cluster

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft-wal/fs"
	"github.com/hashicorp/raft-wal/types"
)

const (
	// segmentBytes is the size of a log file. Disk space comes back a file at a time.
	segmentBytes = 16 << 20
	// clearingBytes is how much of a log file is written with zeros ahead of the appends.
	clearingBytes = 256 << 10
)

var zeros [clearingBytes]byte

// segmentFiles is raft-wal's file system, with files that are private and cheap to sync.
type segmentFiles struct {
	*fs.FS
	trash *trash
}

func newSegmentFiles(t *trash) segmentFiles { return segmentFiles{fs.New(), t} }

// Delete implements types.VFS.
func (s segmentFiles) Delete(dir, name string) (err error) {
	s.trash.remove(filepath.Join(dir, name), func() bool {
		err = s.FS.Delete(dir, name)
		return err == nil // raft-wal has closed its readers
	})
	return err
}

// Create implements types.VFS.
func (s segmentFiles) Create(dir, name string, size uint64) (types.WritableFile, error) {
	f, err := s.FS.Create(dir, name, size)
	if err != nil {
		return nil, err
	}
	// The first Sync of raft-wal's file also syncs its name.
	if err := errors.Join(os.Chmod(filepath.Join(dir, name), 0o600), f.Sync(), f.Close()); err != nil {
		return nil, err
	}
	return openSegment(dir, name)
}

// segmentFile is a log file that is open for appends. The first write to a block of a preallocated
// file changes the file's metadata, which a sync must then write too. So blocks are cleared many
// at a time, ahead of the appends, and most syncs write data alone.
type segmentFile struct {
	*os.File
	size, clearedTo int64
}

func openSegment(dir, name string) (*segmentFile, error) {
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &segmentFile{File: f, size: info.Size()}, nil
}

// WriteAt may clear what follows b, which must therefore end the file's content.
func (f *segmentFile) WriteAt(b []byte, offset int64) (int, error) {
	written, err := f.File.WriteAt(b, offset)
	if end := offset + int64(written); err == nil && f.clearedTo < end && end < f.size && len(b) < clearingBytes/4 {
		f.clearedTo = min(end+clearingBytes, f.size)
		_, err = f.File.WriteAt(zeros[:f.clearedTo-end], end)
	}
	return written, err
}

func (f *segmentFile) Sync() error { return syncData(f.File) }
