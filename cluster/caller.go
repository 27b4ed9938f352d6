package cluster

import (
	"errors"
	"fmt"
	"time"
)

var (
	// ErrNotApplied means that the request was not applied, and never will be.
	ErrNotApplied = errors.New("no leader with a majority answered in time; the request was not applied")
	// ErrBusy is the ErrNotApplied of a request that waited too long behind slow ones.
	ErrBusy = fmt.Errorf("the leader is busy: %w", ErrNotApplied)
	// ErrUnknown means that the request may have been applied, or may still be.
	ErrUnknown = errors.New("outcome unknown: the cluster did not confirm the request in time; it may or may not be applied")
)

// Caller sends one client's requests, one at a time.
type Caller struct {
	router  *router
	hold    *time.Timer
	results chan result
	// unsettled is set while the last request, already reported as unknown, may still be applied.
	// Its result is then still to come.
	unsettled bool
}

// NewCaller returns a Caller, which needs no closing and is for one goroutine at a time.
func (n *Node) NewCaller() *Caller {
	return &Caller{router: n.router, hold: time.NewTimer(HoldTime), results: make(chan result, 1)}
}

// Do has the leader execute a request once, and returns the reply when all that it reveals is
// committed. A leader change within HoldTime is only a pause. The error is ErrNotApplied or
// ErrUnknown; after ErrUnknown no further request is sent until that one is settled.
func (c *Caller) Do(request string) ([]byte, error) {
	c.hold.Reset(HoldTime)
	defer c.hold.Stop()

	if c.unsettled {
		select {
		case <-c.results:
			c.unsettled = false
		case <-c.hold.C:
			return nil, ErrNotApplied
		}
	}
	for {
		call := &call{request: request, results: c.results}
		routeChanged, err := c.router.send(call)
		if err != nil {
			return nil, err
		}
		if routeChanged != nil {
			select {
			case <-routeChanged:
				continue
			case <-c.hold.C:
				return nil, ErrNotApplied
			}
		}
		select {
		case r := <-c.results:
			if !errors.Is(r.err, ErrNotApplied) || errors.Is(r.err, ErrBusy) {
				return r.reply, r.err
			}
		case <-c.hold.C:
			return c.giveUp(call)
		}
	}
}

func (c *Caller) giveUp(call *call) ([]byte, error) {
	c.router.withdraw(call)
	select {
	case r := <-c.results:
		return r.reply, r.err
	default:
		c.unsettled = true
		return nil, ErrUnknown
	}
}
