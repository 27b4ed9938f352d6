package store

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"
)

// A dump is the whole state as a sequence of unsigned numbers and strings, the same
// on all replicas. A signed number is its two's complement.
//
//	dump     = leaseMs revision deletions keyspace*32 journal*2
//	deletions= count (slot revision)*              the slots in use, ascending
//	keyspace = flushed swapped count key*          by hash, then name
//	key      = name kind label revision arrived expires [deadline leased] content
//	content  = text grant                          string
//	         | tree count (name value revision grant)*   hash; tree is 1 once it outgrew a slice
//	         | tree count name*                    set
//	         | count value*                        list
//	         | count (member scoreBits)*           sorted set, by hash
//	grant    = 0 | 1 sinceMs client
//	journal  = count event*                        oldest first; see dumpEvent

// Sink takes a dump. It writes a number as a uvarint, and a string as its length and bytes.
type Sink struct{ To Buffer }

// Buffer is a bytes.Buffer, which cannot fail, or a bufio.Writer, whose Flush reports a failure.
type Buffer interface {
	io.Writer
	io.StringWriter
	AvailableBuffer() []byte
}

// Uint writes a number.
func (s Sink) Uint(n uint64) { _, _ = s.To.Write(binary.AppendUvarint(s.To.AvailableBuffer(), n)) }

// String writes a string.
func (s Sink) String(text string) {
	s.Uint(uint64(len(text)))
	_, _ = s.To.WriteString(text)
}

// Dump writes the state, with its uncommitted changes, for Load to read.
func (s *Store) Dump(out Sink) {
	out.Uint(uint64(s.time.LeaseMs))
	out.Uint(s.revision)
	s.dumpDeletions(out)
	for i := range s.spaces {
		k := s.ordered(Space(i))
		out.Uint(k.flushed)
		out.Uint(k.swapped)
		out.Uint(uint64(k.keys))
		for e := range k.pages.from(0) {
			if e.record != nil {
				dumpKey(out, e.name, e.record)
			} else {
				_, _ = out.To.Write(e.packed)
			}
		}
	}
	for which := range Journal(len(s.journals)) {
		events := slices.Collect(s.Events(which))
		out.Uint(uint64(len(events)))
		for _, e := range slices.Backward(events) {
			dumpEvent(out, e)
		}
	}
}

func (s *Store) dumpDeletions(out Sink) {
	var used uint64
	for _, revision := range s.deletions {
		used += min(revision, 1)
	}
	out.Uint(used)
	for position, revision := range s.deletions {
		if revision != 0 {
			out.Uint(uint64(position))
			out.Uint(revision)
		}
	}
}

func dumpKey(out Sink, name string, r *record) {
	out.String(name)
	out.Uint(uint64(r.kind))
	out.Uint(uint64(r.label))
	out.Uint(r.revision)
	out.Uint(r.arrived)
	if dumpFlag(out, r.deadline != NoDeadline) {
		out.Uint(uint64(r.deadline))
		out.Uint(uint64(r.leased))
	}
	if r.kind == String {
		out.String(r.text)
		r.grant.dump(out)
		return
	}
	if r.kind == Hash || r.kind == Set {
		dumpFlag(out, r.large != nil)
	}
	v := Value{record: r}
	out.Uint(uint64(v.Len()))
	for _, value := range v.Elements(0, false) {
		out.String(value)
	}
	r.eachField(func(f field) bool {
		out.String(f.name)
		switch r.kind {
		case Hash:
			out.String(f.value)
			out.Uint(f.number)
			f.grant.dump(out)
		case SortedSet:
			out.Uint(f.number)
		default:
		}
		return true
	})
}

func (g *grant) dump(out Sink) {
	if dumpFlag(out, g != nil) {
		out.Uint(uint64(g.sinceMs))
		out.String(g.client)
	}
}

func dumpFlag(out Sink, set bool) bool {
	if set {
		out.Uint(1)
	} else {
		out.Uint(0)
	}
	return set
}

func dumpEvent(out Sink, e *Event) {
	for _, n := range [...]uint64{
		e.Revision, e.Token, uint64(e.At.LeaseMs), uint64(e.At.WallOffsetMs),
		uint64(e.SinceMs), uint64(e.LeasedMs), uint64(e.WaitedMs),
		uint64(e.Fingerprint), uint64(e.Space), uint64(e.Label), uint64(e.Cause),
	} {
		out.Uint(n)
	}
	out.String(e.Key)
	out.String(e.Field)
	out.String(e.Client)
}

// Digest is the SHA-256 of the dump: equal digests mean equal state. It reads
// everything, so take it of a Committed copy.
func (s *Store) Digest() (digest [32]byte) {
	hash := sha256.New()
	out := bufio.NewWriter(hash)
	s.Dump(Sink{out})
	_ = out.Flush() // a hash takes any write
	hash.Sum(digest[:0])
	return digest
}
