package store

import "slices"

type undoKind uint8

const (
	undoHeader   undoKind = iota // an edit of the header alone
	undoField                    // an edit that replaced field
	undoNewField                 // an edit that added the field called field.name
	undoOldField                 // an edit that removed field from position
	undoContent                  // an edit that content reverses
	undoLink                     // the key led to previous, or to nothing
	undoDeletion                 // deletions[position] was header.revision
	undoSpace                    // the space was keyspace
)

// An undo reverses one step of a change. It names its key instead of pointing at
// the live record, so that it works on a copy of the store too. The steps of the
// lock cycle are plain fields, which need no allocation; the rest use content.
type undo struct {
	kind     undoKind
	space    Space
	position int
	key      string
	header   header
	field    field
	content  func(*record)
	previous *record
	keyspace *keyspace
}

// remember adds an undo to the open batch. The pointer is valid until the next one.
func (s *Store) remember(kind undoKind, space Space, key string) *undo {
	s.open.undos = append(s.open.undos, undo{kind: kind, space: space, key: key})
	return &s.open.undos[len(s.open.undos)-1]
}

func (s *Store) revert(undos []undo) {
	for i := range slices.Backward(undos) {
		switch u := &undos[i]; u.kind {
		case undoLink:
			s.link(u.space, s.find(u.space, u.key), u.previous)
		case undoDeletion:
			s.deletions[u.position] = u.header.revision
		case undoSpace:
			s.spaces[u.space] = u.keyspace.fork()
			s.recent = recentLookup{}
		default:
			s.revertEdit(u)
		}
	}
}

func (s *Store) revertEdit(u *undo) {
	at := s.find(u.space, u.key)
	s.own(u.space, at)
	r := at.record
	s.spaces[u.space].account(at.name, &r.header, &u.header)
	switch u.kind {
	case undoField:
		r.putField(u.field)
	case undoNewField:
		r.removeField(u.field.name)
	case undoOldField:
		r.restoreField(u.field, u.position)
	case undoContent:
		u.content(r)
	default:
	}
	r.header = u.header
}
