package store

import (
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/btree"
)

// A keyspace is the content of one Space.
type keyspace struct {
	keys      *btree.BTreeG[slot]
	deadlines *btree.BTreeG[expiry]
	flushed   uint64 // the revision of the last flush or swap
	swapped   uint64 // the revision of the last swap
	bytes     int64
	labelled  int
	holders   int
}

// A slot is a name's place in a keyspace. Its record is nil if the key is absent.
type slot struct {
	hash   uint64
	name   string
	record *record
}

type expiry struct {
	deadline int64
	name     string
}

// hashName orders keys and fields alike on every node, so a hash is a SCAN cursor
// that any of them can resume. It has 53 bits, as some clients keep cursors in a
// double. It is part of the snapshot format.
func hashName(name string) uint64 { return xxhash.Sum64String(name) >> 11 }

func slotBefore(a, b slot) bool {
	return a.hash < b.hash || a.hash == b.hash && a.name < b.name
}

func expiryBefore(a, b expiry) bool {
	return a.deadline < b.deadline || a.deadline == b.deadline && a.name < b.name
}

func newKeyspace() keyspace {
	return keyspace{keys: newTree(slotBefore), deadlines: newTree(expiryBefore)}
}

// fork returns a copy-on-write copy.
func (k *keyspace) fork() keyspace {
	fork := *k
	fork.keys, fork.deadlines = k.keys.Copy(), k.deadlines.Copy()
	return fork
}

// account updates the totals and the deadline index for a key whose header goes
// from before to after. An absent key has the header of absent.
func (k *keyspace) account(name string, before, after *header) {
	k.count(name, before, -1)
	k.count(name, after, 1)
	if before.deadline == after.deadline {
		return
	}
	if after.deadline != NoDeadline {
		k.deadlines.Set(expiry{after.deadline, name})
	}
	if before.deadline != NoDeadline {
		k.deadlines.Delete(expiry{before.deadline, name})
	}
}

func (k *keyspace) count(name string, h *header, sign int) {
	if h.kind == None {
		return
	}
	k.bytes += int64(sign) * (int64(len(name)) + h.footprint())
	k.holders += sign * int(h.holders)
	if h.label != 0 {
		k.labelled += sign
	}
}

func (h *header) footprint() int64 {
	total := keyBytes + h.bytes + grantBytes*int64(h.holders)
	if h.deadline != NoDeadline {
		total += deadlineBytes
	}
	return total
}

// recentLookup spares the tree search when a script names one key again and again.
type recentLookup struct {
	slot
	space Space
	valid bool
}

func (s *Store) search(space Space, key string) slot {
	if s.recent.valid && s.recent.space == space && s.recent.name == key {
		return s.recent.slot
	}
	at := slot{hash: hashName(key), name: key}
	if found, ok := s.spaces[space].keys.Get(at); ok {
		return found
	}
	return at
}

// find is search for those who may write to the store.
func (s *Store) find(space Space, key string) slot {
	at := s.search(space, key)
	s.recent = recentLookup{at, space, true}
	return at
}

// link makes a slot lead to r, or with nil to nothing. It leaves no undo.
func (s *Store) link(space Space, at slot, r *record) slot {
	k := &s.spaces[space]
	before := Value{record: at.record}.read()
	if at.record == nil {
		at.name = strings.Clone(at.name)
	}
	at.record = r
	if r == nil {
		k.keys.Delete(at)
	} else {
		k.keys.Set(at)
	}
	k.account(at.name, &before.header, &Value{record: r}.read().header)
	s.recent = recentLookup{at, space, true}
	return at
}

// put is link with an undo.
func (s *Store) put(space Space, at slot, r *record) slot {
	s.remember(undoLink, space, at.name).previous = at.record
	return s.link(space, at, r)
}

// remove deletes a key that exists, and leaves word for WATCH.
func (s *Store) remove(space Space, at slot) {
	position := deletionSlot(space, at.hash)
	u := s.remember(undoDeletion, space, "")
	u.position, u.header.revision = position, s.deletions[position]
	s.deletions[position] = s.revision
	s.put(space, at, nil)
}

// own returns the slot with a record that s may change in place.
func (s *Store) own(space Space, at slot) slot {
	if at.record.generation == s.generation {
		return at
	}
	return s.link(space, at, s.cloneRecord(at.record))
}

func deletionSlot(space Space, hash uint64) int {
	return int((hash + uint64(space)) % deletionSlots)
}
