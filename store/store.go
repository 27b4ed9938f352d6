// Package store holds all replicated state: values, deadlines, scripts,
// settings, subscriptions and lock holders. It records each write as a Change,
// with the means to undo it. It knows nothing of I/O, clocks or RESP.
//
// On the leader a write method builds a Change and applies it; a follower gives
// the same Change to Apply. Both run the same code, so they cannot drift apart.
//
// To read a key, call Lookup and ask the Value. To write, check the Value's Kind
// and call the Store: a write to a key of another kind is a bug in the caller
// and panics. Writes create a missing collection and delete an emptied one.
// The store copies the strings that it keeps.
//
// A Store has no lock: its owner lets one goroutine use it at a time.
package store

// Space is a namespace of keys: one of Redis's databases, or a system space.
type Space uint8

// Databases is the number of databases. They are the spaces 0 to Databases-1.
const Databases = 16

// System spaces hold ordinary values, which no client can name.
const (
	Scripts Space = Databases + iota
	Settings
	Nodes
	Channels
	Patterns
	ShardChannels

	// spaces leaves room for more system spaces within one snapshot format.
	spaces = 32
)

// Time is a reading of the lease clock. Wall time is LeaseMs + WallOffsetMs.
type Time struct{ LeaseMs, WallOffsetMs int64 }

// WallMs returns the Unix time in milliseconds.
func (t Time) WallMs() int64 { return t.LeaseMs + t.WallOffsetMs }

// deletionSlots sizes the array that WATCH consults for absent keys. Keys that
// share a slot can abort each other's transactions, never miss a change.
const deletionSlots = 1 << 14

// Store is the state of one node.
type Store struct {
	state
	open, sealed batch
	outstanding  bool // sealed awaits Commit or Abandon
	hooks        Hooks
	recent       recentLookup
	clients      clientPool
	packer       packer
	copied       int // see TakeCopied
}

// state is what replicas have in common.
type state struct {
	time       Time
	revision   uint64
	spaces     [spaces]keyspace
	deletions  []uint64 // by deletionSlot: the revision of the last deletion
	journals   [2]journal
	generation *generation
	layout     layout
}

// A generation marks the records or pages that one store may change in place. Any
// other may be shared, and is copied first. It has a size so that each has its
// own address.
type generation struct{ _ byte }

// New returns an empty store.
func New() *Store {
	s := &Store{state: state{deletions: make([]uint64, deletionSlots), generation: new(generation), layout: defaultLayout}}
	for i := range s.spaces {
		s.spaces[i] = newKeyspace()
	}
	return s
}

// SetTime sets the time by which keys expire. It is not a change and has no undo.
func (s *Store) SetTime(t Time) { s.time = t }

// Time returns what SetTime last set.
func (s *Store) Time() Time { return s.time }

// Revision returns the revision of the last change. Each change takes the next
// one; only an undone change, which no client has seen, gives its number back.
func (s *Store) Revision() uint64 { return s.revision }

// AdvanceRevision skips revisions, so that a store restored from the past hands
// out no token twice. It is a change like any other.
func (s *Store) AdvanceRevision(by uint64) {
	s.do(Change{Op: OpAdvanceRevision, Number: int64(by)})
}

// Publish records a message for the nodes to deliver when it commits. The space
// is Channels or ShardChannels.
func (s *Store) Publish(space Space, channel, payload string) {
	s.do(Change{Op: OpPublish, Space: space, Key: channel, Value: payload})
}

// Replace makes s hold the state of other, which must not be used again. The
// uncommitted changes of s are forgotten; its hooks stay.
func (s *Store) Replace(other *Store) {
	hooks := s.hooks
	*s = *other
	s.hooks = hooks
}

// UserKeys counts the keys of all databases, with those that are due to expire.
func (s *Store) UserKeys() int {
	count := 0
	for i := range Databases {
		count += s.spaces[i].keys
	}
	return count
}

// MemoryBytes estimates the heap that keys and values take. Replicas agree on it.
func (s *Store) MemoryBytes() int64 {
	var total int64
	for i := range s.spaces {
		total += s.spaces[i].bytes
	}
	return total
}
