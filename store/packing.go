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
	if out.Len() > maxPackedBytes { // by its holders' names
		*out = bytes.Buffer{}
		return entry{}, false
	}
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
	p := &s.packer
	p.in = packedSource{e.packed, string(e.packed)}
	p.loader = loader{Source: &p.in, store: s}
	return slot{hash: e.hash, name: p.in.String(), record: p.loader.record(spare)}
}

// packedSource reads what pack wrote. It has the same bytes in both forms.
type packedSource struct {
	bytes []byte
	text  string
}

func (p *packedSource) Err() error { return nil }

func (p *packedSource) Uint() uint64 {
	n, length := binary.Uvarint(p.bytes[len(p.bytes)-len(p.text):])
	p.text = p.text[length:]
	return n
}

func (p *packedSource) String() (text string) {
	length := p.Uint()
	text, p.text = p.text[:length], p.text[length:]
	return text
}
