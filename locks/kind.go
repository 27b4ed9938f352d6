// Package locks says what keys mean as locks: who holds them, who waits, and how
// each grant ended. It recognises locks by the shape of their keys and by how they
// were made, and never changes what a command does or returns.
//
// It runs on the leader, under the lock that guards the store, and writes its notes
// as changes, so every node has them. It knows nothing of sockets or Raft.
package locks

import "github.com/lockserver/lockserver/store"

// Kind is a kind of lock, kept as a key's store.Label. The numbers are part of the
// log and snapshot formats.
type Kind store.Label

// The kinds. All but SetNX are Redisson's.
const (
	Reentrant Kind = iota + 1
	Fair
	ReadWrite
	Fenced
	Semaphore
	Latch
	SetNX
	fairQueue // the list of a fair lock's waiters, which can outlast the lock
)

func kindOf(v store.Value) Kind { return Kind(v.Label()) }

func (k Kind) String() string {
	names := [...]string{"unknown", "reentrant", "fair", "read-write", "fenced", "semaphore", "latch", "set-nx"}
	if int(k) >= len(names) {
		return names[0]
	}
	return names[k]
}

// counts reports whether the kind is a counter, whose holders are not known.
func (k Kind) counts() bool { return k == Semaphore || k == Latch }

// Causes are the ways in which a grant can end.
var Causes = [...]store.Cause{store.Released, store.Expired, store.Broken, store.Deleted}

// CauseName returns the word for one of Causes.
func CauseName(cause store.Cause) string {
	switch cause {
	case store.Released:
		return "released"
	case store.Expired:
		return "expired"
	case store.Broken:
		return "broken"
	default:
		return "deleted"
	}
}
