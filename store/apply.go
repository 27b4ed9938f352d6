package store

import "errors"

var (
	errOperation = errors.New("unknown operation")
	errSpace     = errors.New("no such space")
	errNoKey     = errors.New("no such key")
	errKind      = errors.New("the key holds another kind of value")
	errNoField   = errors.New("no such field or member")
	errRange     = errors.New("out of range")
	errGrant     = errors.New("a grant is missing or in the way")
)

// apply is the one way in which state changes. After an error the caller rolls back.
func (s *Store) apply(c *Change) error {
	if c.Space >= spaces {
		return errSpace
	}
	defer s.limitDrafts(c.Space)
	s.revision++
	switch c.Op {
	case OpPublish:
		return nil
	case OpAdvanceRevision:
		s.revision += uint64(c.Number)
		return nil
	case OpDelete:
		return s.applyDelete(c)
	case OpRename, OpCopy:
		return s.applyTransfer(c)
	case OpFlush:
		return s.applyFlush(c)
	case OpSwap:
		return s.applySwap(c)
	case OpSetString:
		s.applySetString(c)
		return nil
	default:
		return s.applyEdit(c)
	}
}

// applyEdit makes the changes that alter a record in place.
func (s *Store) applyEdit(c *Change) error {
	at, err := s.prepareEdit(c)
	if err != nil {
		return err
	}
	r := at.record
	u := s.remember(undoHeader, c.Space, at.name)
	u.header = r.header
	switch c.Op {
	case OpSetDeadline:
		c.deadline(&r.header)
	case OpSetRange:
		err = r.applySetRange(c, u, s.revision)
	case OpSetField, OpAddMember:
		r.applySetField(c, u, s.revision)
	case OpDeleteField, OpRemoveMember:
		err = r.applyDeleteField(c, u)
	case OpListInsert, OpListSet, OpListRemoveRange, OpListRemoveValue:
		err = r.applyListEdit(c, u)
	case OpSetScore, OpRemoveScore, OpRemoveRanks:
		err = r.applyScoreEdit(c, u)
	case OpLabel:
		r.label = Label(c.Count)
	case OpGrant:
		err = s.applyGrant(c, at, u)
	case OpEnd:
		err = s.applyEnd(c, at, u)
	default:
		err = errOperation
	}
	if c.Op < OpLabel { // watching locks must not disturb WATCH
		r.revision = s.revision
	}
	s.spaces[c.Space].account(at.name, &u.header, &r.header)
	return err
}

// prepareEdit returns the slot of a record that the change may alter in place.
func (s *Store) prepareEdit(c *Change) (*slot, error) {
	kind, creates := c.Op.subject()
	at := s.find(c.Space, c.Key)
	r := at.record
	switch {
	case r == nil && creates:
		s.put(c.Space, at, s.newRecord(kind))
	case r == nil:
		return at, errNoKey
	case kind != None && r.kind != kind:
		return at, errKind
	case c.inBulk():
		// Undone by going back to the record as it was, whatever was removed.
		s.put(c.Space, at, s.branch(r))
	case (c.Op == OpSetField || c.Op == OpAddMember) && r.outgrows(c.Field):
		grown := s.cloneRecord(r)
		grown.growFields()
		s.put(c.Space, at, grown)
	default:
		s.own(c.Space, at)
	}
	return at, nil
}

// subject returns the kind of value that an edit needs, None for any, and whether
// it creates a missing key.
func (op Op) subject() (kind Kind, creates bool) {
	switch op {
	case OpSetRange:
		return String, true
	case OpSetField, OpDeleteField:
		return Hash, op == OpSetField
	case OpAddMember, OpRemoveMember:
		return Set, op == OpAddMember
	case OpListInsert, OpListSet, OpListRemoveRange, OpListRemoveValue:
		return List, op == OpListInsert
	case OpSetScore, OpRemoveScore, OpRemoveRanks:
		return SortedSet, op == OpSetScore
	default:
		return None, false
	}
}

// inBulk reports whether the change may remove many elements.
func (c *Change) inBulk() bool {
	return c.Op == OpListRemoveValue || (c.Op == OpListRemoveRange || c.Op == OpRemoveRanks) && c.Count != 1
}

// within reports whether the change's Count elements from Number all exist.
func (c *Change) within(length int) bool {
	return c.Number >= 0 && c.Count > 0 && c.Count <= int64(length)-c.Number
}
