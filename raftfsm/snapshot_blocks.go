package raftfsm

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
)

// A snapshot's body is a series of blocks, so that no byte is used before it is checked:
//
//	length    4 bytes, big-endian, at most maxBlockBytes
//	checksum  4 bytes, big-endian: CRC-32C of all lengths and payloads up to this block's
//	payload
//
// As the checksum runs on, a lost or misplaced block shows too. An empty block is the last.
const (
	maxBlockBytes    = 64 << 10
	blockHeaderBytes = 8
)

var (
	errSnapshotCut      = errors.New("it is cut short")
	errSnapshotChecksum = errors.New("it is damaged: a checksum does not match")
	errSnapshotTail     = errors.New("it is damaged: there is data after its end")
)

func blockChecksum(sum uint32, length, payload []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Update(sum, table, length), table, payload)
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errSnapshotCut
	}
	return err
}

type blockWriter struct {
	to    io.Writer
	sum   uint32
	block []byte
}

func (w *blockWriter) Write(data []byte) (int, error) {
	for payload := range slices.Chunk(data, maxBlockBytes) {
		if err := w.writeBlock(payload); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (w *blockWriter) end() error { return w.writeBlock(nil) }

func (w *blockWriter) writeBlock(payload []byte) error {
	w.block = binary.BigEndian.AppendUint32(w.block[:0], uint32(len(payload)))
	w.sum = blockChecksum(w.sum, w.block, payload)
	w.block = append(binary.BigEndian.AppendUint32(w.block, w.sum), payload...)
	_, err := w.to.Write(w.block)
	return err
}

// blockReader returns io.EOF only after a last block with nothing behind it.
type blockReader struct {
	from          io.Reader
	sum           uint32
	block, unread []byte
	err           error
}

func (r *blockReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		r.err = r.readBlock()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.err
}

func (r *blockReader) readBlock() error {
	var header [blockHeaderBytes]byte
	if _, err := io.ReadFull(r.from, header[:]); err != nil {
		return cutShort(err)
	}
	length := binary.BigEndian.Uint32(header[:])
	if length > maxBlockBytes {
		return errSnapshotChecksum
	}
	r.block = slices.Grow(r.block[:0], int(length))[:length]
	if _, err := io.ReadFull(r.from, r.block); err != nil {
		return cutShort(err)
	}
	if r.sum = blockChecksum(r.sum, header[:4], r.block); r.sum != binary.BigEndian.Uint32(header[4:]) {
		return errSnapshotChecksum
	}
	if length > 0 {
		r.unread = r.block
		return nil
	}
	if _, err := io.ReadFull(r.from, header[:1]); err != nil {
		return err
	}
	return errSnapshotTail
}
