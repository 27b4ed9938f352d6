// Package command holds the command table and the executor: the one dispatcher for connections,
// MULTI and scripts. Each family of commands has a file, with its rows on top. The package knows
// nothing of sockets or Raft: it takes encoded requests, acts on a store and gives encoded replies.
package command

import (
	"strconv"

	"github.com/lockserver/lockserver/resp"
)

// Flags are the properties of a command.
type Flags uint32

// The flags of a command. Those up to NoAuth mean what they mean in Redis's COMMAND reply.
const (
	Write    Flags = 1 << iota
	ReadOnly       // reads keys and writes none
	DenyOOM        // may grow the store, so the memory limit applies
	Admin          // needs the admin right
	PubSub
	NoScript
	Blocking
	Fast
	NoAuth     // allowed before AUTH
	Session    // the connection answers it, without a request
	Subscribed // allowed on a RESP2 connection that has subscriptions

	replicates // not a write to a key, but refused in a read-only script
	counter    // at the memory limit it may still lengthen a number that exists
)

var flagNames = []string{"write", "readonly", "denyoom", "admin", "pubsub", "noscript", "blocking", "fast", "no_auth"}

// KeyRange says which arguments of a command are keys. The name is argument 0.
type KeyRange struct {
	First, Last, Step int // a negative Last counts from the end; all zero if no key has a fixed place
	CountAt           int // if not zero, this argument is the number of keys that follow it
}

// The usual key positions.
var (
	noKeys  = KeyRange{}
	oneKey  = KeyRange{First: 1, Last: 1, Step: 1}
	twoKeys = KeyRange{First: 1, Last: 2, Step: 1}
	allKeys = KeyRange{First: 1, Last: -1, Step: 1}
)

// Spec is a row of the command table. It never changes once the package is initialised.
type Spec struct {
	Name        string // in lower case; "client|setname" for a subcommand
	Group       string // the family, as Redis's COMMAND DOCS names it
	Arity       int    // the number of arguments, name included; -n means at least n
	Flags       Flags
	Keys        KeyRange
	Subcommands []*Spec // sorted by name
	Index       int     // unique and below Count(), for tables of handlers or counters

	run         handler // nil for a container, and for most Session commands
	subcommands map[string]*Spec
}

// A handler runs a command whose arity is right. If it returns an error, the dispatcher undoes what
// it did; see replyError and limitError.
type handler func(x *Executor, args []string) (resp.Value, error)

func row(name string, arity int, flags Flags, keys KeyRange, run handler) Spec {
	return Spec{Name: name, Arity: arity, Flags: flags, Keys: keys, run: run}
}

// container is the row of a command that only has subcommands.
func container(name string) Spec { return Spec{Name: name, Arity: -2} }

// Executable reports whether the executor can run the command. Inside MULTI a connection sends it
// every such command, Session or not, and answers the others itself.
func (s *Spec) Executable() bool { return s.run != nil }

// Is reports whether the command has any of the flags.
func (s *Spec) Is(flags Flags) bool { return s.Flags&flags != 0 }

// FlagNames lists the flags as COMMAND does.
func (s *Spec) FlagNames() []string {
	var names []string
	for bit, name := range flagNames {
		if s.Is(1 << bit) {
			names = append(names, name)
		}
	}
	if s.Keys.CountAt != 0 {
		names = append(names, "movablekeys")
	}
	return names
}

// KeysOf returns the keys among args, which have passed Resolve. A bad key count gives none.
func (s *Spec) KeysOf(args []string) []string {
	var keys []string
	if s.Keys.First != 0 {
		last := s.Keys.Last
		if last < 0 {
			last += len(args)
		}
		for i := s.Keys.First; i <= last && i < len(args); i += s.Keys.Step {
			keys = append(keys, args[i])
		}
	}
	if at := s.Keys.CountAt; at != 0 {
		count, err := strconv.Atoi(args[at])
		if err != nil || count < 0 || count >= len(args)-at {
			return nil
		}
		keys = append(keys, args[at+1:at+1+count]...)
	}
	return keys
}

func (s *Spec) accepts(count int) bool {
	return count == s.Arity || s.Arity < 0 && count >= -s.Arity
}
