// Package check judges what clients saw against lockserver's promises. It does no I/O but to write
// a timeline, and knows nothing of the faults: all times are readings of the test's monotonic clock.
package check

import (
	"errors"
	"time"
)

// Each checker's findings wrap its error.
var (
	ErrNotLinearizable = errors.New("not linearizable")
	ErrLeaseEarly      = errors.New("a lease ran out too fast")
	ErrLeaseLate       = errors.New("a lease started over or stood still")
	ErrTokenFell       = errors.New("a fencing token did not rise")
	ErrMessages        = errors.New("a subscriber did not get each message once and in order")
	ErrDiverged        = errors.New("replicas differ")
)

// Span is the time from just before a command was sent to just after its reply was read.
type Span struct{ Call, Return time.Duration }

func (s Span) before(other Span) bool { return s.Return < other.Call }
