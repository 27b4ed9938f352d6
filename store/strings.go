package store

import "strings"

// MaxStringBytes is the longest string that SetRange and Append can build: Redis's
// limit. Callers refuse more.
const MaxStringBytes = 512 << 20

// Text returns a string's value.
func (v Value) Text() string { return v.read().text }

// SetString makes a key a string, whatever it was. The deadline is on the lease
// clock, or NoDeadline or KeepDeadline.
func (s *Store) SetString(space Space, key, value string, deadline int64) {
	if v := s.Lookup(space, key); v.Kind() != String || v.Text() != value {
		s.endGrants(space, key, Replaced)
	}
	s.do(Change{Op: OpSetString, Space: space, Key: key, Value: value}.withDeadline(deadline, s.time))
}

func (s *Store) applySetString(c *Change) {
	at := s.find(c.Space, c.Key)
	r := s.newRecord(String)
	old := Value{record: at.record}.read()
	if old.kind == String && old.text == c.Value {
		// The same value again is a renewal: its token and holder stay.
		r.header, r.text, r.revision = old.header, old.text, s.revision
	} else {
		r.text, r.bytes = keep(c.Value), int64(len(c.Value))
		r.deadline, r.leased = old.deadline, old.leased
		if old.kind == String {
			r.label = old.label
		}
	}
	c.deadline(&r.header)
	s.put(c.Space, at, r)
}

// Append extends a string, in time proportional to the suffix, and returns its length.
func (s *Store) Append(space Space, key, suffix string) int {
	return s.SetRange(space, key, s.Lookup(space, key).Len(), suffix)
}

// AppendCopies reports whether Append would first have to copy the string: it has
// been written otherwise since the last one, or is shared with a copy.
func (s *Store) AppendCopies(v Value) bool {
	r := v.read()
	return r.large == nil || r.large.appended == nil || r.generation != s.generation
}

// SetRange overwrites a string from an offset, padding it with zero bytes to there,
// and returns its length. Unless it only appends, it copies the string.
func (s *Store) SetRange(space Space, key string, offset int, value string) int {
	length := s.Lookup(space, key).Len()
	s.endGrants(space, key, Replaced)
	s.do(Change{Op: OpSetRange, Space: space, Key: key, Value: value, Number: int64(offset)})
	return max(length, offset+len(value))
}

func (r *record) applySetRange(c *Change, u *undo, revision uint64) error {
	if c.Number < 0 || c.Number > int64(MaxStringBytes-len(c.Value)) {
		return errRange
	}
	// The undo keeps only the bytes that are lost, or a batch of small writes to a
	// long string would keep a copy for each.
	length, offset := len(r.text), int(c.Number)
	start, end := min(offset, length), min(offset+len(c.Value), length)
	lost := strings.Clone(r.text[start:end])
	u.kind, u.content = undoContent, func(r *record) {
		r.text, r.large = r.text[:length], nil
		if lost != "" {
			r.text = r.text[:start] + lost + r.text[end:]
		}
	}
	if offset < length {
		r.text, r.large = keep(r.text[:start]+c.Value+r.text[end:]), nil
	} else {
		r.extend(strings.Repeat("\x00", offset-length) + c.Value)
	}
	r.bytes, r.arrived = int64(len(r.text)), revision
	return nil
}

func (r *record) extend(suffix string) {
	if r.large == nil || r.large.appended == nil {
		r.large = &large{appended: new(strings.Builder)}
		r.large.appended.WriteString(r.text)
	}
	r.large.appended.WriteString(suffix)
	r.text = r.large.appended.String()
}
