package store

// Value reads one key. That of an absent key has the kind None and reads as an
// empty value of any kind. A Value is valid until the next write to its key, but
// the strings that it returned never change. Do not write while iterating.
type Value struct {
	record  *record
	swapped uint64
}

// absent stands in for a missing record, so that reads need no special case.
var absent = record{header: header{deadline: NoDeadline}}

func (v Value) read() *record {
	if v.record == nil {
		return &absent
	}
	return v.record
}

// Exists reports whether there is such a key.
func (v Value) Exists() bool { return v.record != nil }

// Kind returns the type of the value.
func (v Value) Kind() Kind { return v.read().kind }

// Deadline returns the last millisecond of the key on the lease clock, or NoDeadline.
func (v Value) Deadline() int64 { return v.read().deadline }

// LeasedMs returns the lease clock at the time when the deadline was set.
func (v Value) LeasedMs() int64 { return v.read().leased }

// MemoryBytes estimates the heap that the value takes, without its name.
func (v Value) MemoryBytes() int64 { return v.read().footprint("") }

// Len counts a collection's elements, or a string's bytes.
func (v Value) Len() int {
	switch r := v.read(); {
	case r.kind == String:
		return len(r.text)
	case r.kind == List:
		return r.large.elements.Len()
	case r.large != nil:
		return r.large.fields.Len()
	default:
		return len(r.fields)
	}
}
