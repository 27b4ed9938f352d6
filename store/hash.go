package store

import "iter"

// Field returns the value of a hash's field.
func (v Value) Field(name string) (value string, ok bool) {
	f, ok := v.read().field(name)
	return f.value, ok
}

// Has reports whether a hash has the field, or a set or sorted set the member.
func (v Value) Has(name string) bool {
	_, ok := v.read().field(name)
	return ok
}

// Fields iterates over a hash's fields and values: in insertion order while it is small.
func (v Value) Fields() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		v.read().eachField(func(f field) bool { return yield(f.name, f.value) })
	}
}

// Members iterates over a set's members or a hash's field names, in the order of Fields.
func (v Value) Members() iter.Seq[string] {
	return func(yield func(string) bool) {
		v.read().eachField(func(f field) bool { return yield(f.name) })
	}
}

// FieldAt returns the field or set member with an index below Len, for random picks.
func (v Value) FieldAt(index int) (name, value string) {
	if tree := v.read().fieldTree(); tree != nil {
		f, _ := tree.GetAt(index)
		return f.name, f.value
	}
	f := v.read().fields[index]
	return f.name, f.value
}

// ScanFields is Store.Scan for a hash or set. It visits all of a small one at once.
func (v Value) ScanFields(cursor uint64, count int, visit func(name, value string)) (next uint64) {
	return v.read().scanFields(cursor, count, func(f field) { visit(f.name, f.value) })
}

func (r *record) scanFields(cursor uint64, count int, visit func(field)) (next uint64) {
	if tree := r.fieldTree(); tree != nil {
		fromCursor := func(yield func(field) bool) { tree.Ascend(field{hash: cursor}, yield) }
		return scanOrdered(fromCursor, count, func(f field) uint64 { return f.hash }, visit)
	}
	for _, f := range r.fields {
		visit(f)
	}
	return 0
}

// SetField sets a hash's field and reports whether it is new.
func (s *Store) SetField(space Space, key, name, value string) (added bool) {
	added = !s.Lookup(space, key).Has(name)
	s.do(Change{Op: OpSetField, Space: space, Key: key, Field: name, Value: value})
	return added
}

// DeleteField removes a hash's field and reports whether it existed.
func (s *Store) DeleteField(space Space, key, name string) bool {
	v := s.Lookup(space, key)
	f, exists := v.read().field(name)
	if !exists {
		return false
	}
	if f.grant != nil {
		s.EndGrant(space, key, v.holder(f), Emptied)
	}
	s.do(Change{Op: OpDeleteField, Space: space, Key: key, Field: name})
	s.dropIfEmpty(space, key)
	return true
}

// AddMember adds a member to a set and reports whether it is new.
func (s *Store) AddMember(space Space, key, member string) bool {
	if s.Lookup(space, key).Has(member) {
		return false
	}
	s.do(Change{Op: OpAddMember, Space: space, Key: key, Field: member})
	return true
}

// RemoveMember removes a member from a set and reports whether it existed.
func (s *Store) RemoveMember(space Space, key, member string) bool {
	if !s.Lookup(space, key).Has(member) {
		return false
	}
	s.do(Change{Op: OpRemoveMember, Space: space, Key: key, Field: member})
	s.dropIfEmpty(space, key)
	return true
}
