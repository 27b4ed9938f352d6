package cluster

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft-wal/fs"
	"github.com/hashicorp/raft-wal/types"
)

// segmentBytes is the size of a log file. Disk space comes back a file at a time.
const segmentBytes = 16 << 20

// segmentFiles is raft-wal's file system, with files that are private to their owner.
type segmentFiles struct{ *fs.FS }

func newSegmentFiles() segmentFiles { return segmentFiles{fs.New()} }

// Create implements types.VFS.
func (s segmentFiles) Create(dir, name string, size uint64) (types.WritableFile, error) {
	f, err := s.FS.Create(dir, name, size)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(filepath.Join(dir, name), 0o600); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
