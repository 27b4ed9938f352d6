package cluster

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

const (
	markFile  = "synced"
	markBytes = 20
)

// syncMark says how far the log was synced. It is written after each append and not synced itself,
// so after a power loss it may say less than is true, but never more.
type syncMark struct {
	lastAppendFrom, last uint64
}

type marker interface {
	set(m syncMark, durably bool) error
}

// noMark is the mark of a log in memory.
type noMark struct{}

func (noMark) set(syncMark, bool) error { return nil }

// fileMark holds both numbers, little-endian, and their CRC-32C.
type fileMark struct{ *os.File }

// openMark returns a nil mark if the file holds none.
func openMark(dir string) (fileMark, *syncMark, error) {
	f, err := os.OpenFile(filepath.Join(dir, markFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return fileMark{}, nil, err
	}
	stored := make([]byte, markBytes)
	if _, err := f.ReadAt(stored, 0); err != nil && !errors.Is(err, io.EOF) {
		return fileMark{}, nil, errors.Join(err, f.Close())
	}
	var m syncMark
	sum, _ := readNumbers(stored, &m.lastAppendFrom, &m.last)
	if binary.LittleEndian.Uint32(sum) != crc32.Checksum(stored[:markBytes-len(sum)], castagnoli) {
		return fileMark{f}, nil, nil
	}
	return fileMark{f}, &m, nil
}

func (f fileMark) set(m syncMark, durably bool) error {
	b := binary.LittleEndian.AppendUint64(make([]byte, 0, markBytes), m.lastAppendFrom)
	b = binary.LittleEndian.AppendUint64(b, m.last)
	if _, err := f.WriteAt(binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli)), 0); err != nil || !durably {
		return err
	}
	return f.Sync()
}
