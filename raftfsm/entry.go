package raftfsm

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/lockserver/lockserver/store"
)

// An entry starts with the format version and its kind, a byte each. Numbers are uvarints, and a
// string is its length and then its bytes. The log adds a checksum.
//
//	opening  the leader's id, and a nonce by which it knows its own opening
//	batch    epoch, sequence number, stamp,
//	         the number of outcomes, each: origin, counter, reply (empty if it was left out)
//	         the number of fences, each: origin, stream
//	         changes (see AppendChanges), to the end
//
// An origin is written as its XOR with the one before, so a run of one origin takes a byte each.
const (
	kindOpening = 1
	kindBatch   = 2
)

// Entry is a batch: all that the leader did between two seals.
type Entry struct {
	Epoch    uint64
	Sequence uint64
	// StampMs is at least every reading of the lease clock that went into the entry.
	StampMs  int64
	Outcomes []Outcome
	Fences   []Fence
	Changes  []store.Change
}

// Outcome records a request that changed something, so that its node can learn from its own log
// that it was applied.
type Outcome struct {
	Origin, Counter uint64
	// Reply is nil if it was too long to log.
	Reply []byte
}

// Fence says that no later entry holds a request from an earlier stream of the origin.
type Fence struct {
	Origin, Stream uint64
}

// EncodeOpening returns the entry that opens an epoch.
func EncodeOpening(leader string, nonce uint64) []byte {
	return binary.AppendUvarint(appendChangeText([]byte{FormatVersion, kindOpening}, leader), nonce)
}

func (e *Entry) append(b []byte) []byte {
	b = appendUvarints(append(b, FormatVersion, kindBatch), e.Epoch, e.Sequence, uint64(e.StampMs), uint64(len(e.Outcomes)))
	var origin uint64
	for _, o := range e.Outcomes {
		b = append(appendUvarints(b, o.Origin^origin, o.Counter, uint64(len(o.Reply))), o.Reply...)
		origin = o.Origin
	}
	b = appendUvarints(b, uint64(len(e.Fences)))
	for _, f := range e.Fences {
		b = appendUvarints(b, f.Origin^origin, f.Stream)
		origin = f.Origin
	}
	return AppendChanges(b, e.Changes)
}

func appendUvarints(b []byte, numbers ...uint64) []byte {
	for _, number := range numbers {
		b = binary.AppendUvarint(b, number)
	}
	return b
}

// entryHead is what the FSM needs to decide whether it takes an entry.
type entryHead struct {
	kind            byte
	epoch, sequence uint64 // of a batch
	leader          string // of an opening
	nonce           uint64 // of an opening
	bytes           int
}

// maxHeadBytes exceeds the head of any entry, since a node's name is short.
const maxHeadBytes = 256

var errEntryMalformed = errors.New("it is cut short or malformed")

func decodeHead(data []byte) (entryHead, error) {
	start := string(data[:min(len(data), maxHeadBytes)])
	in := changeReader{rest: start}
	if version := in.byte(); version > FormatVersion {
		return entryHead{}, fmt.Errorf("it has format version %d, and this lockserver reads up to %d: run a newer release", version, FormatVersion)
	}
	head := entryHead{kind: in.byte()}
	switch head.kind {
	case kindOpening:
		head.leader, head.nonce = in.text(), in.unsigned()
	case kindBatch:
		head.epoch, head.sequence = in.unsigned(), in.unsigned()
	default:
		in.failed = true
	}
	if in.failed {
		return head, errEntryMalformed
	}
	head.bytes = len(start) - len(in.rest)
	return head, nil
}

// decode fills e from a batch, reusing its slices. Replies are parts of data.
func (e *Entry) decode(head entryHead, data []byte) (err error) {
	in := changeReader{rest: string(data[head.bytes:])}
	e.Epoch, e.Sequence, e.StampMs = head.epoch, head.sequence, int64(in.unsigned())
	e.Outcomes, e.Fences = e.Outcomes[:0], e.Fences[:0]
	var origin uint64
	for count := in.unsigned(); count > 0 && !in.failed; count-- {
		origin ^= in.unsigned()
		o := Outcome{Origin: origin, Counter: in.unsigned()}
		if size := len(in.text()); size > 0 {
			end := len(data) - len(in.rest)
			o.Reply = data[end-size : end : end]
		}
		e.Outcomes = append(e.Outcomes, o)
	}
	for count := in.unsigned(); count > 0 && !in.failed; count-- {
		origin ^= in.unsigned()
		e.Fences = append(e.Fences, Fence{Origin: origin, Stream: in.unsigned()})
	}
	if in.failed {
		return errEntryMalformed
	}
	e.Changes, err = DecodeChanges(e.Changes[:0], in.rest)
	return err
}
