package store

// flushJournalKeys bounds the keys that a flush examines in each space, and about
// how many grants it ends one by one. The journal misses the others.
const flushJournalKeys = 1000

// Rename moves a value and its deadline to another name, space or both, replacing
// what is there. It reports whether the source exists.
func (s *Store) Rename(space Space, key string, toSpace Space, toKey string) bool {
	return s.transfer(OpRename, space, key, toSpace, toKey)
}

// Copy is Rename that keeps the source. It takes the same time for any size.
func (s *Store) Copy(space Space, key string, toSpace Space, toKey string) bool {
	return s.transfer(OpCopy, space, key, toSpace, toKey)
}

func (s *Store) transfer(op Op, space Space, key string, toSpace Space, toKey string) bool {
	if !s.Lookup(space, key).Exists() {
		return false
	}
	if space == toSpace && key == toKey {
		return true
	}
	s.Lookup(toSpace, toKey)
	s.endGrants(toSpace, toKey, Deleted)
	s.do(Change{Op: op, Space: space, Key: key, Field: toKey, Number: int64(toSpace)})
	return true
}

func (s *Store) applyTransfer(c *Change) error {
	if c.Number < 0 || c.Number >= spaces {
		return errSpace
	}
	from := s.find(c.Space, c.Key)
	if from.record == nil {
		return errNoKey
	}
	r := s.branch(from.record)
	r.revision, r.arrived = s.revision, s.revision
	if c.Op == OpRename {
		s.remove(c.Space, from)
	}
	s.put(Space(c.Number), s.find(Space(c.Number), c.Field), r)
	s.limitDrafts(Space(c.Number))
	return nil
}

// Flush deletes the keys of one space.
func (s *Store) Flush(space Space) { s.flush(space, 1) }

// FlushAll deletes the keys of all databases.
func (s *Store) FlushAll() { s.flush(0, Databases) }

func (s *Store) flush(first, count Space) {
	keys, budget := 0, flushJournalKeys
	for space := first; space < first+count; space++ {
		keys += s.Len(space)
		if s.spaces[space].holders == 0 {
			continue
		}
		var held []string
		s.Scan(space, 0, flushJournalKeys, func(key string, v Value) {
			if v.HolderCount() > 0 && len(key) <= EventTextBytes && budget > 0 {
				budget -= v.HolderCount()
				held = append(held, key)
			}
		})
		for _, key := range held {
			s.endGrants(space, key, Deleted)
		}
	}
	if keys > 0 {
		s.do(Change{Op: OpFlush, Space: first, Count: int64(count)})
	}
}

func (s *Store) applyFlush(c *Change) error {
	if c.Count < 0 || c.Count > spaces-int64(c.Space) {
		return errSpace
	}
	for space := c.Space; space < c.Space+Space(c.Count); space++ {
		if s.Len(space) > 0 {
			empty := newKeyspace()
			empty.flushed = s.revision
			s.putKeyspace(space, empty)
		}
	}
	return nil
}

// Swap exchanges the keys of two spaces.
func (s *Store) Swap(a, b Space) {
	if a != b && s.Len(a)+s.Len(b) > 0 {
		s.do(Change{Op: OpSwap, Space: a, Number: int64(b)})
	}
}

func (s *Store) applySwap(c *Change) error {
	if c.Number < 0 || c.Number >= spaces {
		return errSpace
	}
	a, b := s.ordered(c.Space).fork(), s.ordered(Space(c.Number)).fork()
	a.flushed, a.swapped, b.flushed, b.swapped = s.revision, s.revision, s.revision, s.revision
	// Records get new generations too: the undo keeps trees that lead to them.
	s.generation = new(generation)
	s.putKeyspace(c.Space, b)
	s.putKeyspace(Space(c.Number), a)
	return nil
}

func (s *Store) putKeyspace(space Space, k keyspace) {
	previous := *s.ordered(space)
	s.remember(undoSpace, space, "").keyspace = &previous
	s.spaces[space] = k
	s.recent = recentLookup{}
}
