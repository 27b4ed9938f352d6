package store

// PackEagerly makes a small store do what only a large one does: pack its keys, and write its drafts
// back after a few changes.
func (s *Store) PackEagerly(drafts int64) { s.layout = layout{maxDraftBytes: drafts * draftBytes} }
