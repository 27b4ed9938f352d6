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
	results chan result
	// unsettled is set while the last request, already reported as unknown, may still be applied.
	// Its result is then still to come.
	unsettled bool
}

// NewCaller returns a Caller, which needs no closing and is for one goroutine at a time.
func (n *Node) NewCaller() *Caller {
	return &Caller{router: n.router, results: make(chan result, 2)}
}

// Do has the leader execute a request once, and returns the reply when all that it reveals is
// committed. A leader change within HoldTime is only a pause. The error is ErrNotApplied or
// ErrUnknown; after ErrUnknown no further request is sent until that one is settled.
func (c *Caller) Do(request string) ([]byte, error) {
	began := time.Now()
	timeUp := func() <-chan time.Time { return time.After(HoldTime - time.Since(began)) }

	if c.unsettled {
		select {
		case <-c.results:
			c.unsettled = false
		case <-timeUp():
			return nil, ErrNotApplied
		}
	}
	for {
		routeChanged, err := c.router.send(&call{request: request, began: began, results: c.results})
		if err != nil {
			return nil, err
		}
		if routeChanged != nil {
			select {
			case <-routeChanged:
				continue
			case <-timeUp():
				return nil, ErrNotApplied
			}
		}
		switch r := <-c.results; {
		case r.provisional:
			c.unsettled = true
			return nil, r.err
		case !errors.Is(r.err, ErrNotApplied), errors.Is(r.err, ErrBusy), time.Since(began) >= HoldTime:
			return r.reply, r.err
		}
	}
}
