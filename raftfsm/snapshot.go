package raftfsm

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/lockserver/lockserver/store"
)

// A snapshot, which is also a backup file, is
//
//	magic    "lockserver snapshot\n"
//	version  4 bytes, big-endian
//	blocks   see snapshot_blocks.go
//
// The blocks carry uvarints and strings (a uvarint length, then the bytes): the
// Position's index, epoch, term, sequence and leader, then the store's dump, which
// store/dump.go describes.
const snapshotMagic = "lockserver snapshot\n"

// FormatVersion is the version of the formats that this build writes, and the newest
// that it reads.
const FormatVersion = 1

// Position is the place in the log at which a snapshot was taken.
type Position struct {
	Index, Epoch, Term, Sequence uint64
	Leader                       string
}

// WriteSnapshot streams a store to w. Nothing may write to the store meanwhile.
func WriteSnapshot(w io.Writer, s *store.Store, at Position) error {
	if _, err := w.Write(binary.BigEndian.AppendUint32([]byte(snapshotMagic), FormatVersion)); err != nil {
		return fmt.Errorf("write snapshot: %w", err)
	}
	blocks := &blockWriter{to: w}
	buffer := bufio.NewWriterSize(blocks, 32<<10)
	out := store.Sink{To: buffer}
	for _, n := range [...]uint64{at.Index, at.Epoch, at.Term, at.Sequence} {
		out.Uint(n)
	}
	out.String(at.Leader)
	s.Dump(out)
	err := buffer.Flush()
	if err == nil {
		err = blocks.end()
	}
	if err != nil {
		return fmt.Errorf("write snapshot: %w", err)
	}
	return nil
}

// ReadSnapshot reads all of r. It returns a store only if every byte is intact.
func ReadSnapshot(r io.Reader) (*store.Store, Position, error) {
	if err := readSnapshotHeader(r); err != nil {
		return nil, Position{}, err
	}
	in := &snapshotSource{from: bufio.NewReaderSize(&blockReader{from: r}, maxBlockBytes)}
	at := Position{Index: in.Uint(), Epoch: in.Uint(), Term: in.Uint(), Sequence: in.Uint(), Leader: in.String()}
	s, err := store.Load(in)
	if err == nil {
		err = in.end()
	}
	if err != nil {
		return nil, Position{}, fmt.Errorf("read snapshot: %w", err)
	}
	return s, at, nil
}

func readSnapshotHeader(r io.Reader) error {
	var header [len(snapshotMagic) + 4]byte
	_, err := io.ReadFull(r, header[:])
	if err != nil && !errors.Is(cutShort(err), errSnapshotCut) {
		return fmt.Errorf("read snapshot: %w", err)
	}
	version := binary.BigEndian.Uint32(header[len(snapshotMagic):])
	switch {
	case err != nil || string(header[:len(snapshotMagic)]) != snapshotMagic || version == 0:
		return errors.New("not a lockserver snapshot or backup")
	case version > FormatVersion:
		return fmt.Errorf("the snapshot has format version %d, and this lockserver reads up to version %d: use a newer release",
			version, FormatVersion)
	default:
		return nil
	}
}

// snapshotSource is the store.Source that reads what a store.Sink wrote.
type snapshotSource struct {
	from *bufio.Reader
	err  error
}

func (s *snapshotSource) Err() error { return s.err }

func (s *snapshotSource) Uint() uint64 {
	if s.err != nil {
		return 0
	}
	n, err := binary.ReadUvarint(s.from)
	if err != nil {
		s.err = cutShort(err)
		return 0
	}
	return n
}

func (s *snapshotSource) String() string {
	// A long string grows as its bytes arrive, so a false length allocates nothing.
	var pieces []string
	for left := s.Uint(); left > 0; {
		peeked, err := s.from.Peek(int(min(left, maxBlockBytes)))
		if err != nil {
			s.err = cutShort(err)
			return ""
		}
		piece := string(peeked)
		_, _ = s.from.Discard(len(piece)) // cannot fail after Peek
		if left -= uint64(len(piece)); left == 0 && pieces == nil {
			return piece
		}
		pieces = append(pieces, piece)
	}
	return strings.Join(pieces, "")
}

// end checks that the snapshot ends where the state does.
func (s *snapshotSource) end() error {
	switch _, err := s.from.ReadByte(); {
	case err == nil:
		return errSnapshotTail
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}
