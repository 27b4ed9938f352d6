package store

import (
	"errors"
	"fmt"
	"slices"
)

const (
	// changeOverheadBytes is about what a change takes in the log besides its strings.
	changeOverheadBytes = 16
	// keptBufferLen bounds the buffers that outlive a batch, so that one huge
	// command does not hold memory for ever.
	keptBufferLen = 1 << 14
)

// A batch is a run of uncommitted changes. The open one takes new changes; the
// sealed one is on its way through the log.
type batch struct {
	changes []Change
	undos   []undo
	events  []Event
	bytes   int
	base    uint64 // the revision before changes[0], if there is one
}

// Mark is a place in the open batch. It is valid until the next Seal or Abandon.
type Mark struct {
	changes, undos, events, bytes int
	revision                      uint64
}

// Revision returns the store's revision when the mark was taken.
func (m Mark) Revision() uint64 { return m.revision }

// Mark returns the present place in the open batch.
func (s *Store) Mark() Mark {
	return Mark{len(s.open.changes), len(s.open.undos), len(s.open.events), s.open.bytes, s.revision}
}

// Since returns the changes made after m. Later writes do not extend the slice.
func (s *Store) Since(m Mark) []Change { return s.open.changes[m.changes:] }

// BytesSince estimates the log bytes of the changes made after m.
func (s *Store) BytesSince(m Mark) int { return s.open.bytes - m.bytes }

// OpenBytes estimates the log bytes of the open batch.
func (s *Store) OpenBytes() int { return s.open.bytes }

// OpenChanges counts the changes of the open batch.
func (s *Store) OpenChanges() int { return len(s.open.changes) }

// Rollback undoes the changes made after m.
func (s *Store) Rollback(m Mark) {
	s.revert(s.open.undos[m.undos:])
	s.revision = m.revision
	s.open.changes = truncate(s.open.changes, m.changes)
	s.open.undos = truncate(s.open.undos, m.undos)
	s.open.events = truncate(s.open.events, m.events)
	s.open.bytes = m.bytes
}

// Seal closes the open batch and returns its changes, which are valid until the
// next Seal. The batch before it must have been committed or abandoned.
func (s *Store) Seal() []Change {
	if s.outstanding {
		panic("store: Seal while a sealed batch is outstanding")
	}
	s.open, s.sealed = s.sealed, s.open
	s.open.changes, s.open.bytes = truncate(s.open.changes, 0), 0
	s.outstanding = true
	s.recent = recentLookup{}
	return s.sealed.changes
}

// Commit makes the sealed batch permanent.
func (s *Store) Commit() {
	s.settle(&s.sealed)
	s.outstanding = false
}

// Abandon undoes the open and the sealed batch.
func (s *Store) Abandon() {
	s.revertPending(s)
	s.open = batch{}
	s.sealed = batch{}
	s.outstanding = false
}

// Committed returns a copy of the store without its uncommitted changes. It takes
// time in proportion to those changes, not to the data. Another goroutine may use
// the copy while the original goes on. For locking, it counts as a write.
func (s *Store) Committed() *Store {
	clone := &Store{state: s.state}
	s.generation, clone.generation = new(generation), new(generation)
	clone.deletions = slices.Clone(s.deletions)
	for i := range s.spaces {
		clone.spaces[i] = s.ordered(Space(i)).fork()
	}
	for i := range s.journals {
		clone.journals[i].events = slices.Clone(s.journals[i].events)
	}
	s.revertPending(clone)
	return clone
}

// Apply makes a committed change that another node recorded. It leaves no undo
// and does not consult the time. After an error the store is as it was.
func (s *Store) Apply(c Change) error {
	if len(s.open.changes) > 0 || s.outstanding && len(s.sealed.changes) > 0 {
		return errors.New("store: cannot apply a committed change over uncommitted ones")
	}
	mark := s.Mark()
	if err := s.apply(&c); err != nil {
		s.Rollback(mark)
		return fmt.Errorf("store: operation %d on key %.64q in space %d: %w", c.Op, c.Key, c.Space, err)
	}
	s.settle(&s.open)
	return nil
}

// do makes and records a change on the leader.
func (s *Store) do(c Change) {
	c.At = s.time
	mark := s.Mark()
	if err := s.apply(&c); err != nil {
		s.Rollback(mark)
		panic(fmt.Sprintf("store: operation %d on key %.64q: %v", c.Op, c.Key, err))
	}
	s.open.bytes += changeOverheadBytes + len(c.Field) + len(c.Value)
	if mark.changes == 0 {
		s.open.base = mark.revision
	}
	if mark.changes == 0 || s.open.changes[mark.changes-1].Key != c.Key {
		s.open.bytes += len(c.Key) // the log does not repeat a key
	}
	s.open.changes = append(s.open.changes, c)
}

// settle drops the undo of a batch that has committed, and files its events.
func (s *Store) settle(b *batch) {
	for i := range b.events {
		s.file(&b.events[i])
	}
	b.events = truncate(b.events, 0)
	b.undos = truncate(b.undos, 0)
}

// revertPending undoes the uncommitted changes of s in target: s itself or a copy.
func (s *Store) revertPending(target *Store) {
	if len(s.open.changes) > 0 {
		target.revert(s.open.undos)
		target.revision = s.open.base
	}
	if s.outstanding && len(s.sealed.changes) > 0 {
		target.revert(s.sealed.undos)
		target.revision = s.sealed.base
	}
}

// truncate shortens a buffer and lets go of what the rest pointed to.
func truncate[T any](buffer []T, length int) []T {
	if length == 0 && cap(buffer) > keptBufferLen {
		return nil
	}
	clear(buffer[length:])
	return buffer[:length]
}
