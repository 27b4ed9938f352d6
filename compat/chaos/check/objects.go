package check

import "strconv"

// Verb is what an operation does to an object.
type Verb string

// Each object takes all three verbs.
const (
	Acquire Verb = "acquire"
	Release Verb = "release"
	Read    Verb = "read"
)

// State is the state of any object. The zero value is an absent key.
type State struct {
	Holder string
	Count  int
}

// Object is the sequential specification of one kind of key: it gives the next state and the reply.
type Object func(s State, verb Verb, owner string) (State, string)

// Permits is the size of a Semaphore.
const Permits = 2

// No is the reply to an acquire or release that is refused, and to a read of a free lock.
const No = "no"

// ReentrantLock replies with the hold count, and to a read with the holder too.
func ReentrantLock(s State, verb Verb, owner string) (State, string) {
	switch {
	case verb == Read && s.Count > 0:
		return s, s.Holder + " " + strconv.Itoa(s.Count)
	case verb == Acquire && (s.Count == 0 || s.Holder == owner):
		return State{owner, s.Count + 1}, strconv.Itoa(s.Count + 1)
	case verb == Release && s.Holder == owner && s.Count > 1:
		return State{owner, s.Count - 1}, strconv.Itoa(s.Count - 1)
	case verb == Release && s.Holder == owner:
		return State{}, "0"
	}
	return s, No
}

// PlainLock is taken by SET NX, and released only by its holder.
func PlainLock(s State, verb Verb, owner string) (State, string) {
	switch {
	case verb == Read && s.Holder != "":
		return s, s.Holder
	case verb == Acquire && s.Holder == "":
		return State{Holder: owner}, "OK"
	case verb == Release && s.Holder == owner:
		return State{}, "1"
	}
	return s, No
}

// Semaphore replies with the number of permits that are out.
func Semaphore(s State, verb Verb, _ string) (State, string) {
	switch {
	case verb == Acquire && s.Count < Permits:
		s.Count++
	case verb == Release && s.Count > 0:
		s.Count--
	case verb != Read:
		return s, No
	}
	return s, strconv.Itoa(s.Count)
}

// ReleaseStep is what a Counter gains from a Release, against 1 from an Acquire. A counter only
// rises, so no later operation can hide one that was lost or applied twice.
const ReleaseStep = 1000

// Counter replies with its value.
func Counter(s State, verb Verb, _ string) (State, string) {
	switch verb {
	case Acquire:
		s.Count++
	case Release:
		s.Count += ReleaseStep
	case Read:
	}
	return s, strconv.Itoa(s.Count)
}
