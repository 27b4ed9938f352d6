package store

import (
	"math"
	"slices"
	"strings"

	"github.com/tidwall/btree"
)

// Kind is the type of a key's value. The numbers are part of the snapshot format.
type Kind uint8

// The kinds. None is that of an absent key.
const (
	None Kind = iota
	String
	Hash
	List
	Set
	SortedSet
)

// String returns the name that TYPE gives.
func (k Kind) String() string {
	return [...]string{"none", "string", "hash", "list", "set", "zset"}[k]
}

const (
	// NoDeadline is the deadline of a key that never expires.
	NoDeadline int64 = math.MaxInt64
	// KeepDeadline tells SetString to leave the deadline as it is.
	KeepDeadline int64 = math.MinInt64
)

// What things take on the heap besides their strings, with the slack of their trees.
const (
	keyBytes         = 200
	packedKeyBytes   = 36
	packedFieldBytes = 16
	deadlineBytes    = 48
	treeBytes        = 200
	fieldBytes       = 88
	elementBytes     = 48
	scoreBytes       = fieldBytes + 48
	grantBytes       = 16
)

// A record is a key's value.
type record struct {
	header
	generation *generation
	text       string  // a string
	fields     []field // a small hash or set, in insertion order
	large      *large
}

// header is the part of a record that any edit may change, and any undo restores.
type header struct {
	deadline int64
	leased   int64  // the lease clock when the deadline was set
	revision uint64 // of the last change
	arrived  uint64 // the revision at which the key, or a string's value, appeared
	bytes    int64  // estimated heap of the content
	grant    *grant // of a string
	holders  int32  // counts the grants, of the string or of fields
	kind     Kind
	label    Label
	sliced   uint8 // the length of the record's fields
}

// large holds the content that does not fit the record itself.
type large struct {
	fields   *btree.BTreeG[field]   // a large hash or set, or any sorted set
	scores   *btree.BTreeG[scored]  // a sorted set
	elements *btree.BTreeG[element] // a list
	appended *strings.Builder       // if not nil, holds text with room to grow
}

func newTree[T any](less func(a, b T) bool) *btree.BTreeG[T] {
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}

// forkFrozen copies a tree that nobody will change again. Copy writes to its
// receiver, which another goroutine may be copying too, so it gets a stand-in.
func forkFrozen[T any](tree *btree.BTreeG[T]) *btree.BTreeG[T] {
	if tree == nil {
		return nil
	}
	standIn := *tree
	return standIn.Copy()
}

func (s *Store) newRecord(kind Kind) *record {
	return s.resetRecord(new(record), header{deadline: NoDeadline, revision: s.revision, arrived: s.revision, kind: kind})
}

func (s *Store) resetRecord(r *record, h header) *record {
	*r = record{header: h, generation: s.generation, fields: r.fields[:0]}
	switch h.kind {
	case List:
		r.large, r.bytes = &large{elements: newTree(elementBefore)}, treeBytes
	case SortedSet:
		r.large, r.bytes = &large{fields: newTree(fieldBefore), scores: newTree(scoredBefore)}, 2*treeBytes
	default:
	}
	return r
}

// cloneRecord returns a copy that s may change. The two share their trees' nodes,
// so the original is frozen.
func (s *Store) cloneRecord(r *record) *record {
	if r.generation == s.generation {
		r.generation = nil
	}
	clone := *r
	clone.generation = s.generation
	clone.fields = slices.Clone(r.fields)
	if l := r.large; l != nil {
		clone.large = &large{fields: forkFrozen(l.fields), scores: forkFrozen(l.scores), elements: forkFrozen(l.elements)}
	}
	return &clone
}

// branch is cloneRecord for a change whose undo keeps the original. The two then differ
// by all of a small collection, or by a few nodes of a large one's trees.
func (s *Store) branch(r *record) *record {
	if r.kind != String {
		s.copied += min(Value{record: r}.Len(), smallFields)
	}
	return s.cloneRecord(r)
}

// TakeCopied measures, in elements, what has been copied or unpacked since the last call.
// That costs time and memory which the size of the changes does not show.
func (s *Store) TakeCopied() (elements int) {
	elements, s.copied = s.copied, 0
	return elements
}

// keep copies a string, which is usually part of a much longer one.
func keep(text string) string {
	const digits = "0123456789" // hold counts need no allocation
	if len(text) == 1 && text[0]-'0' <= 9 {
		return digits[text[0]-'0':][:1]
	}
	return strings.Clone(text)
}
