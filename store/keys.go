package store

import "iter"

// Lookup returns a key's value. It deletes a key that is past its deadline, as a
// change with the cause Expired. So does every write.
func (s *Store) Lookup(space Space, key string) Value {
	r := s.find(space, key).record
	if r != nil && s.due(&r.header) {
		s.drop(space, key, Expired)
		return Value{}
	}
	return s.value(space, r)
}

// Peek is Lookup that never writes: a key past its deadline only reads as absent.
func (s *Store) Peek(space Space, key string) Value {
	if s.Len(space) == 0 {
		return Value{}
	}
	at := s.search(space, key)
	if at.record != nil && s.due(&at.record.header) {
		return Value{}
	}
	return s.value(space, at.record)
}

func (s *Store) value(space Space, r *record) Value { return Value{r, s.spaces[space].swapped} }

func (s *Store) due(h *header) bool { return s.time.LeaseMs > h.deadline }

// Delete removes a key and reports whether it existed.
func (s *Store) Delete(space Space, key string, cause Cause) bool {
	if !s.Lookup(space, key).Exists() {
		return false
	}
	s.drop(space, key, cause)
	return true
}

func (s *Store) drop(space Space, key string, cause Cause) {
	s.endGrants(space, key, cause)
	s.do(Change{Op: OpDelete, Space: space, Key: key, Cause: cause})
}

func (s *Store) dropIfEmpty(space Space, key string) {
	if s.Lookup(space, key).Len() == 0 {
		s.drop(space, key, Emptied)
	}
}

func (s *Store) applyDelete(c *Change) error {
	at := s.find(c.Space, c.Key)
	if at.record == nil {
		return errNoKey
	}
	s.remove(c.Space, at)
	return nil
}

// SetDeadline sets the last millisecond of a key on the lease clock, or removes
// its deadline with NoDeadline. It reports whether the key exists.
func (s *Store) SetDeadline(space Space, key string, deadline int64) bool {
	if !s.Lookup(space, key).Exists() {
		return false
	}
	s.do(Change{Op: OpSetDeadline, Space: space, Key: key}.withDeadline(deadline, s.time))
	return true
}

// expireBytes stops ExpireDue before keys with huge names fill an entry.
const expireBytes = 1 << 20

// ExpireDue deletes up to limit keys that are past their deadline; fewer if their
// changes pass a mebibyte.
func (s *Store) ExpireDue(limit int) (expired int) {
	start := s.Mark()
	for space := range Space(spaces) {
		for expired < limit && s.BytesSince(start) < expireBytes {
			key, ok := s.firstDue(space)
			if !ok {
				break
			}
			s.drop(space, key, Expired)
			expired++
		}
	}
	return expired
}

func (s *Store) firstDue(space Space) (key string, ok bool) {
	k := s.ordered(space)
	first, ok := k.deadlines.Min()
	if !ok || first.deadline >= s.time.LeaseMs {
		return "", false
	}
	for e := range k.pages.from(first.hash) {
		if s.headOf(e).arrived == first.arrived {
			return e.key(), true
		}
		s.copied++ // names can be made to share a hash
	}
	panic("store: a deadline has no key")
}

// ChangedSince reports whether a key may have changed after a revision. For an
// absent key it can be wrong, but only by saying yes. It expires the key as Lookup
// does, so WATCH must look its keys up before it reads the revision.
func (s *Store) ChangedSince(space Space, key string, revision uint64) bool {
	if v := s.Lookup(space, key); v.Exists() {
		return max(v.record.revision, v.swapped) > revision
	}
	return max(s.deletions[deletionSlot(space, hashName(key))], s.spaces[space].flushed) > revision
}

// Len counts the keys of a space, with those that are due to expire.
func (s *Store) Len(space Space) int { return s.spaces[space].keys }

// Expiring counts the keys of a space that have a deadline.
func (s *Store) Expiring(space Space) int { return s.spaces[space].expiring }

// Keys iterates over the live keys of a space. It never writes, nor may the loop.
// Each Value is valid until the next.
func (s *Store) Keys(space Space) iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if s.Len(space) == 0 {
			return
		}
		spare := new(record)
		for e := range s.ordered(space).pages.from(0) {
			if at := s.unpack(e, spare); !s.due(&at.record.header) && !yield(at.name, s.value(space, at.record)) {
				return
			}
		}
	}
}

// Scan examines about count keys from a cursor, visits the live ones, and returns
// the next cursor. A scan starts and ends at 0, can go on at any node, and visits
// exactly once each key that exists throughout. It never writes, nor may visit,
// whose Value is valid during the call.
func (s *Store) Scan(space Space, cursor uint64, count int, visit func(key string, v Value)) (next uint64) {
	spare := new(record)
	return s.scanEntries(space, cursor, count, func(e entry) {
		if at := s.unpack(e, spare); !s.due(&at.record.header) {
			visit(at.name, s.value(space, at.record))
		}
	})
}

// ScanNames is Scan without the values, which makes it several times cheaper.
func (s *Store) ScanNames(space Space, cursor uint64, count int, visit func(key string, kind Kind)) (next uint64) {
	return s.scanEntries(space, cursor, count, func(e entry) {
		if h := s.headOf(e); !s.due(&h) {
			visit(e.key(), h.kind)
		}
	})
}

func (s *Store) scanEntries(space Space, cursor uint64, count int, visit func(entry)) (next uint64) {
	return scanOrdered(s.ordered(space).pages.from(cursor), count, func(e entry) uint64 { return e.hash }, visit)
}

// scanOrdered stops only between two hashes, since a cursor cannot point inside one.
func scanOrdered[T any](items iter.Seq[T], count int, hash func(T) uint64, visit func(T)) (next uint64) {
	var last uint64
	count = max(count, 1)
	for item := range items {
		if count <= 0 && hash(item) != last {
			return hash(item)
		}
		count, last = count-1, hash(item)
		visit(item)
	}
	return 0
}

// RandomKey picks a live key, and expires those that it tries on the way. If very
// many are due it returns one of them, so as not to stall.
func (s *Store) RandomKey(space Space) (key string, ok bool) {
	const tries = 100
	for try := 0; s.Len(space) > 0; try++ {
		key := s.ordered(space).pages.random().key()
		if try == tries || s.Lookup(space, key).Exists() {
			return key, true
		}
	}
	return "", false
}
