package store

import (
	"iter"

	"github.com/tidwall/btree"
)

// Element returns a list's element with an index below Len.
func (v Value) Element(index int) string {
	e, _ := v.record.large.elements.GetAt(index)
	return e.value
}

// Elements iterates over a list's indexes and elements from an index to the tail,
// or in reverse to the head. It yields nothing if there is no such index.
func (v Value) Elements(from int, reverse bool) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		if v.Kind() == List {
			walk(v.record.large.elements, from, reverse, func(i int, e element) bool { return yield(i, e.value) })
		}
	}
}

// walk visits a tree's items with their indexes, starting at one.
func walk[T any](tree *btree.BTreeG[T], index int, reverse bool, visit func(int, T) bool) {
	first, ok := tree.GetAt(index)
	if !ok {
		return
	}
	iterate, step := tree.Ascend, 1
	if reverse {
		iterate, step = tree.Descend, -1
	}
	iterate(first, func(item T) bool {
		index += step
		return visit(index-step, item)
	})
}

// Push adds an element at a list's head or tail and returns the new length.
func (s *Store) Push(space Space, key, value string, head bool) int {
	length := s.Lookup(space, key).Len()
	if head {
		s.InsertElement(space, key, 0, value)
	} else {
		s.InsertElement(space, key, length, value)
	}
	return length + 1
}

// Pop removes the element at a list's head or tail.
func (s *Store) Pop(space Space, key string, head bool) (value string, ok bool) {
	v := s.Lookup(space, key)
	if !v.Exists() {
		return "", false
	}
	index := 0
	if !head {
		index = v.Len() - 1
	}
	value = v.Element(index)
	s.RemoveElements(space, key, index, 1)
	return value, true
}

// InsertElement adds an element to a list, at an index from 0 to Len.
func (s *Store) InsertElement(space Space, key string, index int, value string) {
	s.Lookup(space, key)
	s.do(Change{Op: OpListInsert, Space: space, Key: key, Value: value, Number: int64(index)})
}

// SetElement replaces a list's element with an index below Len.
func (s *Store) SetElement(space Space, key string, index int, value string) {
	s.Lookup(space, key)
	s.do(Change{Op: OpListSet, Space: space, Key: key, Value: value, Number: int64(index)})
}

// RemoveElements removes count elements of a list from an index on. They must exist.
func (s *Store) RemoveElements(space Space, key string, index, count int) {
	s.removeRange(OpListRemoveRange, space, key, index, count)
}

func (s *Store) removeRange(op Op, space Space, key string, start, count int) {
	switch v := s.Lookup(space, key); {
	case count <= 0:
	case start == 0 && count == v.Len():
		s.drop(space, key, Emptied)
	default:
		s.do(Change{Op: op, Space: space, Key: key, Number: int64(start), Count: int64(count)})
	}
}

// RemoveValue is LREM: it removes up to count elements equal to value, from the tail
// if count is negative and all if it is 0, and returns how many went.
func (s *Store) RemoveValue(space Space, key, value string, count int64) int {
	v := s.Lookup(space, key)
	if !v.Exists() {
		return 0
	}
	found := len(v.record.matchElements(value, count))
	if found > 0 {
		s.do(Change{Op: OpListRemoveValue, Space: space, Key: key, Value: value, Count: count})
		s.dropIfEmpty(space, key)
	}
	return found
}
