package store

import (
	"iter"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// The store does not know which keys are locks. It keeps what it is told: a Label
// on a key, and a grant on a string or a hash's field. It ends a grant just before
// the thing that bears it goes, and every node derives the journal from those two
// changes, so the history of locks costs the log next to nothing.

// Label says what kind of lock a key is. It lasts until the key is deleted, or a
// string's grant ends. 0 is no label; the store gives the rest no meaning.
type Label uint8

// MaxHolders bounds the grants of one key, as its deletion takes a change for each.
const MaxHolders = 10_000

// A grant never changes once it is made.
type grant struct {
	sinceMs int64
	client  string
}

// Holder is a string, or a hash's field, that bears a grant.
type Holder struct {
	Field   string // empty for a string
	Value   string
	Client  string
	Token   uint64
	SinceMs int64 // on the lease clock
}

// Hooks connect a store to the code that understands locks. Either may be nil.
type Hooks struct {
	// Judge gives the cause for the end of a grant, on the leader. The cause that it
	// gets is that of the key's deletion, or Emptied for a field's, or Replaced.
	// It must not write.
	Judge func(space Space, key string, v Value, h Holder, cause Cause) Cause
	// Committed sees each event once it has committed, on every node, in order.
	Committed func(*Event)
}

// SetHooks replaces the store's hooks. Its copies have none.
func (s *Store) SetHooks(hooks Hooks) { s.hooks = hooks }

// Label returns the key's label.
func (v Value) Label() Label { return v.read().label }

// HolderCount counts the key's grants.
func (v Value) HolderCount() int { return int(v.read().holders) }

// Token returns the revision at which a hash's field, or a string's value, appeared
// under this name, whether or not it bears a grant.
func (v Value) Token(owner string) (token uint64, ok bool) {
	switch r := v.read(); r.kind {
	case String:
		return v.token(field{}), r.text == owner
	case Hash:
		f, ok := r.field(owner)
		return v.token(f), ok
	default:
		return 0, false
	}
}

func (v Value) token(f field) uint64 { return max(f.number, v.record.arrived, v.swapped) }

// Holders iterates over the key's grants.
func (v Value) Holders() iter.Seq[Holder] {
	return func(yield func(Holder) bool) {
		r := v.read()
		if r.grant != nil {
			yield(v.holder(field{value: r.text, grant: r.grant}))
			return
		}
		left := r.holders
		r.eachField(func(f field) bool {
			if f.grant == nil {
				return left > 0
			}
			left--
			return yield(v.holder(f))
		})
	}
}

func (v Value) holder(f field) Holder {
	return Holder{Field: f.name, Value: f.value, Client: f.grant.client, Token: v.token(f), SinceMs: f.grant.sinceMs}
}

// Labelled counts the keys of a space that have a label, and their grants.
func (s *Store) Labelled(space Space) (keys, holders int) {
	return s.spaces[space].labelled, s.spaces[space].holders
}

// SetLabel labels a key, if it exists.
func (s *Store) SetLabel(space Space, key string, label Label) {
	if v := s.Lookup(space, key); v.Exists() && v.Label() != label {
		s.do(Change{Op: OpLabel, Space: space, Key: key, Count: int64(label)})
	}
}

// Grant labels a key and notes that a client holds it from now on: the string, or
// the hash's field. It does nothing if there is no such thing, it is held already,
// or the key has MaxHolders.
func (s *Store) Grant(space Space, key, name string, label Label, client string, waitedMs int64) bool {
	v := s.Lookup(space, key)
	if f, ok := v.read().bearer(name); !ok || f.grant != nil || v.HolderCount() >= MaxHolders {
		return false
	}
	s.do(Change{Op: OpGrant, Space: space, Key: key, Field: name, Value: client, Count: int64(label), Number: waitedMs})
	return true
}

func (s *Store) endGrants(space Space, key string, cause Cause) {
	v := s.value(space, s.find(space, key).record)
	if v.HolderCount() == 0 {
		return
	}
	holders := make([]Holder, 0, 1)
	for h := range v.Holders() {
		holders = append(holders, h)
	}
	for _, h := range holders {
		s.EndGrant(space, key, h, cause)
	}
}

// EndGrant ends one of a key's grants and leaves what bore it.
func (s *Store) EndGrant(space Space, key string, h Holder, cause Cause) {
	if s.hooks.Judge != nil {
		cause = s.hooks.Judge(space, key, s.value(space, s.find(space, key).record), h, cause)
	}
	s.do(Change{Op: OpEnd, Space: space, Key: key, Field: h.Field, Cause: cause})
}

// bearer returns what can bear a grant, a string in the guise of a field.
func (r *record) bearer(name string) (field, bool) {
	switch r.kind {
	case String:
		return field{value: r.text, grant: r.grant}, true
	case Hash:
		return r.field(name)
	default:
		return field{}, false
	}
}

func (r *record) setGrant(f field, g *grant, u *undo) field {
	u.field, f.grant = f, g
	if r.kind == String {
		r.grant = g
	} else {
		u.kind = undoField
		r.putField(f)
	}
	return f
}

func (h *header) countGrant(g *grant, sign int) {
	h.holders += int32(sign)
	h.bytes += int64(sign * (grantBytes + len(g.client)))
}

func (s *Store) applyGrant(c *Change, at *slot, u *undo) error {
	r := at.record
	f, ok := r.bearer(c.Field)
	if !ok || f.grant != nil {
		return errGrant
	}
	f = r.setGrant(f, &grant{sinceMs: c.At.LeaseMs, client: s.clients.intern(c.Value)}, u)
	r.countGrant(f.grant, 1)
	r.label = Label(c.Count)
	s.note(c, at, f, NoCause).WaitedMs = c.Number
	return nil
}

func (s *Store) applyEnd(c *Change, at *slot, u *undo) error {
	r := at.record
	f, _ := r.bearer(c.Field)
	if f.grant == nil || c.Cause == NoCause {
		return errGrant
	}
	if c.Cause != Mistaken {
		s.note(c, at, f, c.Cause)
	}
	r.countGrant(f.grant, -1)
	r.setGrant(f, nil, u)
	if r.kind == String {
		r.label = 0
	}
	return nil
}

// clientPool lets the grants of one client share one string, within a fixed size.
type clientPool [1024]string

func (p *clientPool) intern(client string) string {
	pooled := &p[xxhash.Sum64String(client)%uint64(len(p))]
	if *pooled != client {
		*pooled = strings.Clone(client)
	}
	return *pooled
}
