package store

import (
	"iter"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Journal names one of the two bounded lists of events. They are apart so that a
// busy lock cannot push out the record of a lost one.
type Journal uint8

// The journals.
const (
	Routine  Journal = iota // grants and releases
	Abnormal                // all other ends
)

// Capacity returns how many events the journal keeps. It is part of the snapshot format.
func (j Journal) Capacity() int { return [...]int{Routine: 4096, Abnormal: 10_000}[j] }

// EventTextBytes bounds an event's Key and Field; longer ones are cut.
const EventTextBytes = 256

// Event is a grant or its end.
type Event struct {
	Revision    uint64 // of the change that made it
	Token       uint64
	At          Time
	SinceMs     int64 // when the grant was made, on the lease clock
	LeasedMs    int64 // when the key's deadline was last set, or NoDeadline
	WaitedMs    int64 // of a grant
	Key, Field  string
	Client      string
	Fingerprint uint32 // of a string, whose value is its holder's secret
	Space       Space
	Label       Label
	Cause       Cause // NoCause for a grant
}

// Journal returns the journal that keeps the event.
func (e *Event) Journal() Journal {
	if e.Cause == NoCause || e.Cause == Released {
		return Routine
	}
	return Abnormal
}

// Fingerprint tells values apart without revealing a random one.
func Fingerprint(value string) uint32 { return uint32(xxhash.Sum64String(value)) }

// A journal is a ring of committed events. Uncommitted ones wait in their batch.
type journal struct {
	events []Event
	oldest int
}

// note adds an event to the open batch. It shares the record's strings.
func (s *Store) note(c *Change, at *slot, f field, cause Cause) *Event {
	e := Event{
		Revision: s.revision, Token: s.value(c.Space, at.record).token(f), At: c.At,
		SinceMs: f.grant.sinceMs, LeasedMs: at.record.leased,
		Key: clip(at.name), Field: clip(f.name), Client: f.grant.client,
		Space: c.Space, Label: at.record.label, Cause: cause,
	}
	if at.record.deadline == NoDeadline {
		e.LeasedMs = NoDeadline
	}
	if at.record.kind == String {
		e.Fingerprint = Fingerprint(f.value)
	}
	s.open.events = append(s.open.events, e)
	return &s.open.events[len(s.open.events)-1]
}

func clip(text string) string {
	if len(text) > EventTextBytes {
		return strings.Clone(text[:EventTextBytes])
	}
	return text
}

func (s *Store) file(e *Event) {
	if j := &s.journals[e.Journal()]; len(j.events) < e.Journal().Capacity() {
		j.events = append(j.events, *e)
	} else {
		j.events[j.oldest] = *e
		j.oldest = (j.oldest + 1) % len(j.events)
	}
	if s.hooks.Committed != nil {
		s.hooks.Committed(e)
	}
}

// EventsSince returns the events that the changes after m made.
func (s *Store) EventsSince(m Mark) []Event { return s.open.events[m.events:] }

// Events iterates over a journal, newest first, with its uncommitted events. The
// pointers are valid until the next write or commit.
func (s *Store) Events(which Journal) iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		j, left := &s.journals[which], which.Capacity()
		for _, run := range [...][]Event{s.open.events, s.sealed.events, j.events[:j.oldest], j.events[j.oldest:]} {
			for i := range slices.Backward(run) {
				if run[i].Journal() != which {
					continue
				}
				if left--; left < 0 || !yield(&run[i]) {
					return
				}
			}
		}
	}
}
