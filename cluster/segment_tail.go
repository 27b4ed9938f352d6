package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/hashicorp/raft-wal/segment"
	"github.com/hashicorp/raft-wal/types"
)

// A file of raft-wal's is a header and then frames, each padded to the size of its own header: a
// type, three zeros, and a length or a checksum. An append ends in a commit frame. The one that
// fills the file has an index frame just before that.
const (
	segmentHeaderBytes = 32
	walFrameBytes      = 8
)

// OpenWriter implements types.VFS. It opens the newest file at a start, and hides two things that
// a crash can leave there. raft-wal would take the remains of a torn append for entries, once
// a shorter append lies before them; and it would refuse all appends to a file that has its index.
func (segmentFiles) OpenWriter(dir, name string) (types.WritableFile, error) {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	f, err := openSegment(dir, name)
	if err != nil {
		return nil, err
	}
	end, commit := lastWholeAppend(content)
	remains := len(bytes.TrimRight(content[end:], "\x00"))
	if remains == 0 {
		return f, nil
	}
	content = content[:min(len(content), end+remains+walFrameBytes)]
	clear(content[end:])
	copy(content[end:], commit)
	tail := &mendedTail{segmentFile: f, from: end}
	tail.content.Store(&content)
	return tail, nil
}

// lastWholeAppend finds the end of the last append that passes its checksum. If that one has an
// index, it ends where the index begins, and a commit frame that closes it there is returned too.
func lastWholeAppend(content []byte) (end int, commit []byte) {
	start, index := 0, 0
	for at := segmentHeaderBytes; at+walFrameBytes <= len(content); {
		kind, number := content[at], binary.LittleEndian.Uint32(content[at+4:])
		next := at + walFrameBytes
		switch kind {
		case segment.FrameIndex:
			index = at
			fallthrough
		case segment.FrameEntry:
			next += (int(number) + walFrameBytes - 1) / walFrameBytes * walFrameBytes
		case segment.FrameCommit:
			if at > start && number == crc32.Checksum(content[start:at], castagnoli) {
				end, commit = next, nil
				if index > 0 {
					end = index
				}
				if index > start {
					commit = binary.LittleEndian.AppendUint32([]byte{kind, 0, 0, 0}, crc32.Checksum(content[start:index], castagnoli))
				}
			}
			start, index = next, 0
		default:
			return end, commit
		}
		at = next
	}
	return end, commit
}

// mendedTail is read from memory until its first write. So a log that turns out to be damaged, and
// is never appended to, stays on the disk as it was found.
type mendedTail struct {
	*segmentFile
	content atomic.Pointer[[]byte] // nil once the disk has it
	from    int                    // where content and disk begin to differ
}

func (t *mendedTail) ReadAt(b []byte, offset int64) (int, error) {
	if content := t.content.Load(); content != nil {
		return bytes.NewReader(*content).ReadAt(b, offset)
	}
	return t.segmentFile.ReadAt(b, offset)
}

func (t *mendedTail) WriteAt(b []byte, offset int64) (int, error) {
	if content := t.content.Load(); content != nil {
		// A new commit frame must be on the disk before the old one is wiped.
		for _, to := range []int{min(len(*content), t.from+walFrameBytes), len(*content)} {
			_, err := t.File.WriteAt((*content)[t.from:to], int64(t.from))
			if err = errors.Join(err, t.Sync()); err != nil {
				return 0, err
			}
		}
		t.content.Store(nil)
	}
	return t.segmentFile.WriteAt(b, offset)
}
