package store

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Source gives back what a Sink took. After an error it returns zero values.
type Source interface {
	Uint() uint64
	// String returns a string that shares its memory with nothing long.
	String() string
	Err() error
}

// Load builds a store from a dump. It trusts no count: memory grows only with
// what the source really holds.
func Load(in Source) (*Store, error) {
	l := loader{Source: in, store: New()}
	s := l.store
	s.time.LeaseMs, s.revision = l.signed(), l.Uint()
	l.repeat(deletionSlots, func() {
		position := l.below(deletionSlots)
		s.deletions[position] = l.Uint()
	})
	for space := range Space(spaces) {
		l.keyspace(space)
	}
	for which := range Journal(len(s.journals)) {
		l.repeat(uint64(which.Capacity()), func() {
			e := l.event()
			l.check(e.Journal() == which, "an event is in the wrong journal")
			s.file(&e)
		})
	}
	if err := l.failure(); err != nil {
		return nil, err
	}
	return s, nil
}

type loader struct {
	Source
	store *Store
	err   error
}

func (l *loader) failure() error { return cmp.Or(l.Err(), l.err) }

func (l *loader) check(ok bool, fault string) {
	if !ok && l.err == nil {
		l.err = fmt.Errorf("invalid state: %s", fault)
	}
}

func (l *loader) signed() int64 { return int64(l.Uint()) }

func (l *loader) flag() bool { return l.below(2) == 1 }

func (l *loader) below(limit uint64) uint64 {
	n := l.Uint()
	l.check(n < limit, "a number is out of range")
	return n % limit
}

// repeat reads a count and calls read so many times, or until something fails.
func (l *loader) repeat(most uint64, read func()) {
	for n := l.below(most + 1); n > 0 && l.err == nil && l.Err() == nil; n-- {
		read()
	}
}

func (l *loader) keyspace(space Space) {
	k := &l.store.spaces[space]
	k.flushed, k.swapped = l.Uint(), l.Uint()
	var deadlines []expiry
	l.repeat(math.MaxInt64, func() {
		at := slot{name: l.String(), record: l.record(new(record))}
		at.hash = hashName(at.name)
		l.check(!k.pages.put(at.name, l.store.entryOf(space, at)), "a key appears twice")
		k.count(at.name, &at.record.header, 1)
		if at.record.deadline != NoDeadline {
			deadlines = append(deadlines, at.expiry())
		}
	})
	slices.SortFunc(deadlines, compareExpiries) // a tree fills much faster in order
	for _, e := range deadlines {
		k.deadlines.Load(e)
	}
}

func (l *loader) head() header {
	h := header{
		kind: Kind(l.below(uint64(SortedSet) + 1)), label: Label(l.below(math.MaxUint8 + 1)),
		revision: l.Uint(), arrived: l.Uint(), deadline: NoDeadline,
	}
	if l.flag() {
		h.deadline, h.leased = l.signed(), l.signed()
	}
	return h
}

func (l *loader) record(r *record) *record {
	l.store.resetRecord(r, l.head())
	switch r.kind {
	case String:
		r.text = l.String()
		r.bytes = int64(len(r.text))
		r.grant = l.grant(r)
	case Hash, Set:
		l.fields(r)
	case List:
		l.repeat(math.MaxInt64, func() {
			e := element{int64(r.large.elements.Len()) * pushGap, l.String()}
			r.large.elements.Load(e)
			r.bytes += e.bytes()
		})
	case SortedSet:
		l.repeat(math.MaxInt64, func() {
			e := scored{member: l.String(), score: math.Float64frombits(l.Uint())}
			_, repeated := r.field(e.member)
			l.check(!repeated && !math.IsNaN(e.score), "a member appears twice or has no score")
			r.addScored(e)
		})
	default:
		l.check(false, "a key has no kind")
	}
	return r
}

func (l *loader) fields(r *record) {
	most := uint64(smallFields)
	if l.flag() {
		most = math.MaxInt64
		r.growFields()
	}
	l.repeat(most, func() {
		f := field{name: l.String()}
		if r.kind == Hash {
			f.value, f.number, f.grant = l.String(), l.Uint(), l.grant(r)
		}
		_, repeated := r.field(f.name)
		l.check(!repeated, "a field appears twice")
		r.putField(f)
		r.bytes += f.bytes()
	})
}

func (l *loader) grant(r *record) *grant {
	if !l.flag() {
		return nil
	}
	g := &grant{sinceMs: l.signed(), client: l.String()}
	r.countGrant(g, 1)
	return g
}

func (l *loader) event() Event {
	return Event{
		Revision: l.Uint(), Token: l.Uint(), At: Time{l.signed(), l.signed()},
		SinceMs: l.signed(), LeasedMs: l.signed(), WaitedMs: l.signed(),
		Fingerprint: uint32(l.below(math.MaxUint32 + 1)), Space: Space(l.below(spaces)),
		Label: Label(l.below(math.MaxUint8 + 1)), Cause: Cause(l.below(uint64(Mistaken))),
		Key: l.String(), Field: l.String(), Client: l.store.clients.intern(l.String()),
	}
}
