package store

import (
	"cmp"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/btree"
)

// A keyspace is the content of one Space.
type keyspace struct {
	pages     pages
	deadlines *btree.BTreeG[expiry]

	drafts     []draft
	drafted    map[string]int // a slot's draft, by name
	draftBytes int64

	flushed                           uint64 // the revision of the last flush or swap
	swapped                           uint64 // the revision of the last swap
	bytes                             int64
	keys, expiring, labelled, holders int
}

// A slot is a name's place in a keyspace. Its record is nil if the key is absent.
type slot struct {
	hash   uint64
	name   string
	record *record
	draft  int // the place in drafts, from 1; or 0
}

// An expiry names its key without a pointer: no two of a space have arrived at one revision.
type expiry struct {
	deadline      int64
	hash, arrived uint64
}

func (at *slot) expiry() expiry {
	r := Value{record: at.record}.read()
	return expiry{r.deadline, at.hash, r.arrived}
}

// hashName orders keys and fields alike on every node, so a hash is a SCAN cursor
// that any of them can resume. It has 53 bits, as some clients keep cursors in a
// double. It is part of the snapshot format.
func hashName(name string) uint64 { return xxhash.Sum64String(name) >> 11 }

func compareExpiries(a, b expiry) int {
	switch {
	case a.deadline != b.deadline:
		return cmp.Compare(a.deadline, b.deadline)
	case a.arrived != b.arrived:
		return cmp.Compare(a.arrived, b.arrived)
	default:
		return cmp.Compare(a.hash, b.hash)
	}
}

func expiryBefore(a, b expiry) bool { return compareExpiries(a, b) < 0 }

func newKeyspace() keyspace {
	const degree = 256 // large nodes are few objects for the garbage collector
	return keyspace{pages: newPages(), deadlines: btree.NewBTreeGOptions(expiryBefore, btree.Options{NoLocks: true, Degree: degree})}
}

// fork returns a copy-on-write copy of a keyspace that has no drafts.
func (k *keyspace) fork() keyspace {
	fork := *k
	fork.pages, fork.deadlines, fork.drafts, fork.drafted = k.pages.fork(), k.deadlines.Copy(), nil, nil
	return fork
}

// account updates the totals for a key whose header goes from before to after.
// An absent key has the header of absent.
func (k *keyspace) account(name string, before, after *header) {
	k.count(name, before, -1)
	k.count(name, after, 1)
}

func (k *keyspace) count(name string, h *header, sign int) {
	if h.kind == None {
		return
	}
	k.keys += sign
	k.bytes += int64(sign) * (int64(len(name)) + h.footprint(name))
	k.holders += sign * int(h.holders)
	if h.deadline != NoDeadline {
		k.expiring += sign
	}
	if h.label != 0 {
		k.labelled += sign
	}
}

func (h *header) footprint(name string) int64 {
	total := keyBytes + h.bytes
	if size, packs := h.packedBytes(name); packs {
		total = packedKeyBytes + size
	}
	if h.deadline != NoDeadline {
		total += deadlineBytes
	}
	return total
}

// recentLookup spares the search when a script names one key again and again.
type recentLookup struct {
	slot
	space Space
	valid bool
}

func (s *Store) search(space Space, key string) slot {
	k := &s.spaces[space]
	if place := k.drafted[key]; place != 0 {
		return k.drafts[place-1].slot
	}
	hash := hashName(key)
	if e, ok := k.pages.get(hash, key); ok {
		return s.unpack(e, nil)
	}
	return slot{hash: hash, name: key}
}

// find is search for those who may write to the store. The slot is valid until the next find.
func (s *Store) find(space Space, key string) *slot {
	if r := &s.recent; !r.valid || r.space != space || r.name != key {
		r.slot, r.space, r.valid = s.search(space, key), space, true
	}
	return &s.recent.slot
}

// link makes a slot lead to r, or with nil to nothing. It leaves no undo.
func (s *Store) link(space Space, at *slot, r *record) {
	k := &s.spaces[space]
	before := Value{record: at.record}.read()
	k.redraft(at, r)
	k.account(at.name, &before.header, &Value{record: r}.read().header)
}

// put is link with an undo.
func (s *Store) put(space Space, at *slot, r *record) {
	s.remember(undoLink, space, at.name).previous = at.record
	s.link(space, at, r)
}

// remove deletes a key that exists, and leaves word for WATCH.
func (s *Store) remove(space Space, at *slot) {
	position := deletionSlot(space, at.hash)
	u := s.remember(undoDeletion, space, "")
	u.position, u.header.revision = position, s.deletions[position]
	s.deletions[position] = s.revision
	s.put(space, at, nil)
}

// own gives the slot a record that s may change in place.
func (s *Store) own(space Space, at *slot) {
	if at.record.generation != s.generation {
		s.link(space, at, s.cloneRecord(at.record))
	}
	s.spaces[space].draft(at)
}

func deletionSlot(space Space, hash uint64) int {
	return int((hash + uint64(space)) % deletionSlots)
}
