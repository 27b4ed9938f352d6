package locks

import (
	"strings"

	"github.com/lockserver/lockserver/store"
)

// Break ends the grant with this token, if it still stands, and wakes the lock's
// waiters. Other holders of a read-write lock keep theirs.
func Break(s *store.Store, space store.Space, name string, token uint64) (broken bool) {
	v := s.Lookup(space, name)
	holder, found := holderWith(v, token)
	if !found || misread(v) {
		return false
	}
	kind := kindOf(v)
	if kind == ReadWrite && v.Len() > 2 {
		s.EndGrant(space, name, holder, store.Broken)
		s.DeleteField(space, name, holder.Field)
		if strings.HasSuffix(holder.Field, writeSuffix) {
			s.SetField(space, name, modeField, "read")
		}
	} else {
		s.Delete(space, name, store.Broken)
	}
	wakeWaiters(s, space, name, kind)
	return true
}

func holderWith(v store.Value, token uint64) (store.Holder, bool) {
	for h := range v.Holders() {
		if h.Token == token {
			return h, true
		}
	}
	return store.Holder{}, false
}
