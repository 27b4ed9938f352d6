package store

import "strings"

// A write goes to a draft, and reaches the pages and the deadline index only when those are read in
// order or the drafts have grown. Most locks are gone by then, so their cost does not depend on how
// many keys there are.
type draft struct {
	slot
	paged   bool   // the pages have the key
	indexed expiry // what the deadline index has of it
}

// draftBytes is a draft's weight besides its name, and the content that it keeps from being freed.
const draftBytes = 256

// layout decides where keys are kept, which nothing outside the store can tell.
type layout struct {
	// maxDraftBytes bounds the pause of a write-back, in which each draft may copy a page.
	maxDraftBytes int64
	// packFrom is the size from which a database packs its keys. A smaller one is no burden to the
	// garbage collector, and is spared the unpacking.
	packFrom int
}

var defaultLayout = layout{maxDraftBytes: 384 << 10, packFrom: 1024}

// draft gives the slot a draft, unless it has one.
func (k *keyspace) draft(at *slot) {
	if at.draft != 0 {
		return
	}
	if at.record == nil {
		at.name = strings.Clone(at.name)
	}
	if k.drafted == nil {
		k.drafted = map[string]int{}
	}
	at.draft = len(k.drafts) + 1
	k.drafted[at.name] = at.draft
	k.drafts = append(k.drafts, draft{*at, at.record != nil, at.expiry()})
	k.draftBytes += draftBytes + int64(len(at.name))
}

// redraft makes the slot and its draft lead to r. A key that goes before it reached the pages leaves nothing.
func (k *keyspace) redraft(at *slot, r *record) {
	k.draft(at)
	d := &k.drafts[at.draft-1]
	if d.paged && d.record != nil {
		k.draftBytes += d.record.bytes
	}
	if at.record, d.record = r, r; r != nil || d.paged {
		return
	}
	last := len(k.drafts) - 1
	*d = k.drafts[last]
	d.draft, k.drafted[d.name] = at.draft, at.draft
	delete(k.drafted, at.name)
	k.drafts, at.draft = truncate(k.drafts, last), 0
	k.draftBytes -= draftBytes + int64(len(at.name))
}

// limitDrafts is for the time between two changes: see ordered.
func (s *Store) limitDrafts(space Space) {
	if s.spaces[space].draftBytes > s.layout.maxDraftBytes {
		s.ordered(space)
	}
}

// ordered returns a keyspace whose pages and deadline index are up to date. It counts as a find.
func (s *Store) ordered(space Space) *keyspace {
	k := &s.spaces[space]
	if len(k.drafts) == 0 {
		return k
	}
	// Old expiries go first: after an undo, another key can have arrived at the same revision.
	for i := range k.drafts {
		if d := &k.drafts[i]; d.indexed.deadline != NoDeadline && d.indexed != d.expiry() {
			k.deadlines.Delete(d.indexed)
		}
	}
	for i := range k.drafts {
		s.writeBack(space, &k.drafts[i])
		delete(k.drafted, k.drafts[i].name)
	}
	k.drafts, k.draftBytes, s.recent = truncate(k.drafts, 0), 0, recentLookup{}
	return k
}

func (s *Store) writeBack(space Space, d *draft) {
	k := &s.spaces[space]
	if current := d.expiry(); current.deadline != NoDeadline && current != d.indexed {
		k.deadlines.Set(current)
	}
	if d.record != nil {
		k.pages.put(d.name, s.entryOf(space, d.slot))
	} else if d.paged {
		k.pages.remove(d.hash, d.name)
	}
}

func (s *Store) entryOf(space Space, at slot) entry {
	if space < Databases && s.Len(space) >= s.layout.packFrom {
		if e, ok := s.pack(at); ok {
			return e
		}
	}
	return entry{hash: at.hash, boxed: boxed{at.name, at.record}}
}
