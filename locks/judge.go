package locks

import (
	"strings"

	"github.com/lockserver/lockserver/store"
)

// judge gives the end of a grant one of Causes, or says that it was no lock.
func (t *Tracker) judge(space store.Space, key string, v store.Value, h store.Holder, cause store.Cause) store.Cause {
	switch {
	case misread(v):
		return store.Mistaken
	case cause == store.Expired || cause == store.Broken:
		return cause
	case v.Kind() == store.String:
		return t.judgeString(h, cause)
	case h.Value == "0" || t.script.names(h.Field):
		return store.Released
	case kindOf(v) == ReadWrite && t.script.Keys != nil && !strings.HasSuffix(h.Field, writeSuffix) &&
		!t.store.Peek(space, readerLeaseKey(key, h.Field)).Exists():
		// A reader whose own lease ran out keeps its field until the last other one leaves.
		return store.Expired
	default:
		return store.Deleted
	}
}

// misread reports whether a hash that began like a lock has grown out of that shape.
func misread(v store.Value) bool {
	return v.Kind() == store.Hash && kindOf(v) != ReadWrite && v.Len() > 1
}

func (t *Tracker) judgeString(h store.Holder, cause store.Cause) store.Cause {
	if cause == store.Replaced {
		if _, counter := integer(h.Value); counter {
			return store.Mistaken // SETNX, then INCR
		}
		return store.Deleted
	}
	addr, name := splitClient(h.Client)
	sameClient := addr == t.caller.Addr || name != "" && name == t.caller.Name
	if t.script.names(h.Value) || t.inTransaction || sameClient && t.script.Keys == nil {
		return store.Released
	}
	return store.Deleted
}
