package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// rounding is the resolution of PTTL.
	rounding = time.Millisecond
	// outageGrace is what an outage may add to a lease beyond its own length.
	outageGrace = time.Second
	// leastOutage is the shortest time without service that is told apart from idle clients.
	// Shorter outages share one outageGrace.
	leastOutage = 150 * time.Millisecond
)

// Lease is a key that was set with a TTL, and then only looked at, one look after another.
type Lease struct {
	Key   string
	Set   Span
	TTL   time.Duration
	Looks []Look
}

// Look is one PTTL. Left is negative once the key is gone.
type Look struct {
	Span
	Left time.Duration
}

// Outages finds the stretches in which no client had a command both sent and served.
func Outages(served []Span) (outages []Span) {
	served = slices.SortedFunc(slices.Values(served), func(a, b Span) int { return cmp.Compare(b.Call, a.Call) })
	var nextReturn time.Duration // the first of any command that was called later
	for i, s := range served {
		switch last := len(outages) - 1; {
		case i == 0:
			nextReturn = s.Return
		case nextReturn-s.Call < leastOutage:
		case last >= 0 && outages[last].Call <= nextReturn:
			outages[last].Call = s.Call
		default:
			outages = append(outages, Span{s.Call, nextReturn})
		}
		nextReturn = min(nextReturn, s.Return)
	}
	return outages
}

// Check makes sure that the lease never ran faster than real time, never grew, and fell behind
// by no more than the outages allow.
func (l Lease) Check(outages []Span) error {
	left := l.TTL
	for _, look := range l.Looks {
		used := l.TTL - max(look.Left, 0)
		if atMost := look.Return - l.Set.Call; used > atMost+rounding || look.Left < 0 && used > atMost {
			return fmt.Errorf("%w: %s had used %v of %v after at most %v, at %v", ErrLeaseEarly, l.Key, used, l.TTL, atMost, look.Return)
		}
		if look.Left > left {
			return fmt.Errorf("%w: %s went from %v left to %v, at %v", ErrLeaseLate, l.Key, left, look.Left, look.Return)
		}
		left = look.Left

		allowed := outageGrace
		for _, outage := range outages {
			if !outage.before(l.Set) && !look.before(outage) {
				allowed += outage.Return - outage.Call + outageGrace
			}
		}
		if behind := look.Call - l.Set.Return - used; look.Left >= 0 && behind > allowed {
			return fmt.Errorf("%w: %s was %v behind where outages allow %v, at %v", ErrLeaseLate, l.Key, behind, allowed, look.Return)
		}
	}
	return nil
}
