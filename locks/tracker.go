package locks

import (
	"slices"
	"strings"

	"github.com/lockserver/lockserver/store"
)

const (
	// maxOwnerBytes is the longest id or SET NX value that is taken for a holder's.
	maxOwnerBytes = store.EventTextBytes
	// maxClientNameBytes is how much of a client's name a grant keeps.
	maxClientNameBytes = 64
	// maxScriptArguments is how many of a script's keys or arguments are searched.
	maxScriptArguments = 16
)

// Caller is who runs the present command.
type Caller struct{ Addr, Name string }

// client is what a grant remembers of its caller.
func (c *Caller) client() string {
	if c.Name == "" {
		return c.Addr
	}
	return c.Addr + " " + c.Name[:min(len(c.Name), maxClientNameBytes)]
}

func splitClient(client string) (addr, name string) {
	addr, name, _ = strings.Cut(client, " ")
	return addr, name
}

// Script is a call of EVAL or its kin.
type Script struct {
	Space      store.Space
	Keys, Argv []string
}

func (s *Script) names(owner string) bool {
	return slices.Contains(s.Argv[:min(len(s.Argv), maxScriptArguments)], owner)
}

// Tracker watches the commands that run on one store. Whatever guards the store guards it.
type Tracker struct {
	page          []Lock // of the latest List
	store         *store.Store
	caller        Caller
	inTransaction bool
	script        Script // that is running, if it has keys
	attempts      attempts
	contention    contention
	totals        Totals
	losses        Losses
}

// NewTracker returns a tracker and sets the store's hooks to it.
func NewTracker(s *store.Store) *Tracker {
	t := &Tracker{store: s, losses: Losses{queue: make(chan store.Event, lossesPerSecond)}}
	s.SetHooks(store.Hooks{Judge: t.judge, Committed: t.committed})
	return t
}

// Begin starts a top-level command, a transaction or a sweep.
func (t *Tracker) Begin(c Caller) { t.caller, t.inTransaction, t.script = c, false, Script{} }

// BeginTransaction says that what Begin started is a transaction.
func (t *Tracker) BeginTransaction() { t.inTransaction = true }

// End finishes what Begin started, whose changes are those after the mark.
func (t *Tracker) End(mark store.Mark) {
	// An import writes held locks without the script that would have made them.
	changes := t.store.Since(mark)
	for i := range changes {
		if c := &changes[i]; c.Op == store.OpSetField && c.Space < store.Databases {
			if _, exactly := isOwner(c.Field); exactly && !granted(changes[i:], c) {
				t.recognise(c, Reentrant)
			}
		}
	}
	t.announce(mark)
	t.Begin(Caller{})
}

// granted is a shortcut past the store for the usual case: one of the next few
// changes makes or ends a grant on the field that c set.
func granted(next []store.Change, c *store.Change) bool {
	for i := range min(len(next), 4) {
		if op := next[i].Op; (op == store.OpGrant || op == store.OpEnd) && next[i].Field == c.Field && next[i].Key == c.Key {
			return true
		}
	}
	return false
}

// SetIfAbsent notes a SET NX or SETNX, after it has won or lost.
func (t *Tracker) SetIfAbsent(space store.Space, key, value string, won bool) {
	switch {
	case len(value) > maxOwnerBytes || strings.HasPrefix(key, internalPrefix):
	case won:
		t.grant(space, key, "", value, SetNX)
	case kindOf(t.store.Peek(space, key)) == SetNX:
		t.refused(space, key, value)
	}
}

// BeginScript notes that a script is about to run.
func (t *Tracker) BeginScript(s Script) { t.script = s }

// EndScript looks at what the script changed after the mark. Redisson's locks
// return null for "acquired".
func (t *Tracker) EndScript(mark store.Mark, returnedNull bool) {
	script := t.script
	t.script = Script{}
	if len(script.Keys) == 0 {
		return
	}
	kind, changes := t.labelCompanions(&script), t.store.Since(mark)
	for i := range changes {
		c := &changes[i]
		if c.Op != store.OpSetField || c.Value != "1" || c.Space != script.Space || c.Key != script.Keys[0] || !script.names(c.Field) {
			continue
		}
		// A counter in a hash starts the same way, so it takes two more signs.
		shaped, exactly := isOwner(c.Field)
		if exactly || (shaped || returnedNull) && t.store.Peek(c.Space, c.Key).Deadline() != store.NoDeadline || shaped && returnedNull {
			t.recognise(c, kind)
		}
	}
	if !returnedNull && len(t.store.EventsSince(mark)) == 0 {
		t.noteRefusal(&script)
	}
}

// labelCompanions labels what the names of a script's further keys give away, and
// returns the kind that a lock made by this script would have.
func (t *Tracker) labelCompanions(script *Script) Kind {
	label := func(key string, holds store.Kind, kind Kind) {
		if v := t.store.Peek(script.Space, key); v.Kind() == holds && v.HolderCount() == 0 {
			t.store.SetLabel(script.Space, key, store.Label(kind))
		}
	}
	for _, key := range script.Keys[1:min(len(script.Keys), maxScriptArguments)] {
		switch {
		case strings.HasPrefix(key, queuePrefix):
			label(key, store.List, fairQueue)
			return Fair
		case strings.HasPrefix(key, tokenPrefix):
			return Fenced
		case strings.HasPrefix(key, semaphoreChannel):
			label(script.Keys[0], store.String, Semaphore)
		case strings.HasPrefix(key, latchChannel):
			label(script.Keys[0], store.String, Latch)
		}
	}
	return Reentrant
}

// recognise grants the field that c set, if its hash has the shape of a lock.
func (t *Tracker) recognise(c *store.Change, kind Kind) {
	v := t.store.Peek(c.Space, c.Key)
	if count, _ := integer(c.Value); count < 1 || v.Kind() != store.Hash || len(c.Field) > maxOwnerBytes {
		return
	}
	if v.Len() > 1 {
		if !isReadWrite(v) {
			return
		}
		kind = ReadWrite
	}
	t.grant(c.Space, c.Key, c.Field, c.Field, kind)
}

func (t *Tracker) grant(space store.Space, key, field, owner string, kind Kind) {
	t.store.Grant(space, key, field, store.Label(kind), t.caller.client(), t.waited(space, key, owner, kind))
}

// noteRefusal counts a script that wrote no grant as a failed attempt if it has the
// arguments of one of Redisson's: a lease, then an owner who does not hold the lock.
func (t *Tracker) noteRefusal(script *Script) {
	if len(script.Argv) < 2 {
		return
	}
	lease, _ := integer(script.Argv[0])
	if _, numeric := integer(script.Argv[1]); lease <= 1 || numeric {
		return
	}
	v := t.store.Peek(script.Space, script.Keys[0])
	if v.Kind() == store.Hash && v.HolderCount() > 0 && !v.Has(script.Argv[1]) {
		t.refused(script.Space, script.Keys[0], script.Argv[1])
	}
}
