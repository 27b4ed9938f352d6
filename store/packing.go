package store

import (
	"bytes"
	"encoding/binary"
)

// A key is small enough to pack with this many fields, and bytes of name and content.
const (
	packedFields    = 8
	packedTextBytes = 512
)

// packedBytes estimates what a key's content takes in a page, if the key is one to pack. Lists and
// sorted sets are not, as their undo refers to places in their trees.
func (h *header) packedBytes(name string) (size int64, packs bool) {
	text := h.bytes - fieldBytes*int64(h.sliced)
	packs = h.kind != List && h.kind != SortedSet && h.sliced <= packedFields && int64(len(name))+text <= packedTextBytes
	return text + packedFieldBytes*int64(h.sliced), packs
}

// packer converts between slots and entries. A packed key is its part of a dump.
type packer struct {
	out    bytes.Buffer
	in     packedSource
	loader loader
}

// pack returns an entry that is valid until the next call.
func (s *Store) pack(at slot) (e entry, ok bool) {
	if _, packs := at.record.packedBytes(at.name); !packs {
		return entry{}, false
	}
	out := &s.packer.out
	out.Reset()
	dumpKey(Sink{out}, at.name, at.record)
	return entry{hash: at.hash, packed: out.Bytes()}, true
}

// unpack reads a packed key into spare, or else a new record. Its strings share one allocation.
func (s *Store) unpack(e entry, spare *record) slot {
	if e.record != nil {
		return slot{hash: e.hash, name: e.name, record: e.record}
	}
	if spare == nil {
		spare = new(record)
	}
	l := s.read(e.packed, string(e.packed))
	at := slot{hash: e.hash, name: l.String(), record: l.record(spare)}
	s.copied += 1 + len(spare.fields)/4
	return at
}

// headOf returns what a dump has of a key ahead of its content.
func (s *Store) headOf(e entry) header {
	if e.record != nil {
		return e.record.header
	}
	_, rest := e.cutName()
	return s.read(rest, "").head()
}

func (s *Store) read(packed []byte, text string) *loader {
	p := &s.packer
	p.in = packedSource{bytes: packed, text: text}
	p.loader = loader{Source: &p.in, store: s}
	return &p.loader
}

// packedSource reads what pack wrote.
type packedSource struct {
	bytes []byte
	text  string // the same, if any string is to be read
	next  int
}

func (p *packedSource) Err() error { return nil }

func (p *packedSource) Uint() uint64 {
	n, length := binary.Uvarint(p.bytes[p.next:])
	p.next += length
	return n
}

func (p *packedSource) String() string {
	length := int(p.Uint())
	p.next += length
	return p.text[p.next-length : p.next]
}
