package server

import (
	"time"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

const (
	// retryPause separates the tries of a request that is sent until it gets through.
	retryPause = 20 * time.Millisecond
	// maxCourtesy bounds how long a new pop stands back for those that were blocked before it.
	maxCourtesy = 250 * time.Millisecond
)

// runBlocking runs a blocking pop as a series of requests that do not block. Between them the
// connection waits for a committed change to one of the keys, so no leader knows of the wait.
func (c *conn) runBlocking(spec *command.Spec, args []string) {
	pop, started := call{spec, args}, time.Now()
	c.noteActivity(spec, c.server.now())
	waiters := c.server.waiters
	w := waiters.join(c, pop)
	defer waiters.leave(w)
	for until := started.Add(maxCourtesy); waiters.mustStandBack(w) && c.alive() && time.Now().Before(until); {
		c.wait(until)
	}

	var deadline time.Time
	for first := true; c.alive(); first = false {
		sent := c.server.now()
		waiters.beginTry(w)
		reply, err := c.sendPipeline(pop)
		switch {
		case err == nil && reply.Outcome != command.WouldBlock:
			c.relayReplies(&reply, []call{pop}, c.server.now()-sent)
			return
		case err != nil && (first || !notApplied(err)):
			c.reply(c.failure(err, pop))
			return
		case err != nil:
			c.pipeline.stalled = nil
			c.wait(time.Now().Add(retryPause))
			w.due.Store(true)
		case first && reply.Timeout > 0:
			deadline = started.Add(reply.Timeout)
		}
		waiters.endTry(w)
		if !c.awaitChange(w, deadline) {
			c.server.stats.count(spec, 0, false)
			c.reply(resp.NullArray)
			return
		}
	}
}

// awaitChange reports false if the deadline passed first.
func (c *conn) awaitChange(w *waiter, deadline time.Time) bool {
	c.blocked.Store(true)
	defer c.blocked.Store(false)
	for c.alive() {
		if !deadline.IsZero() && !time.Now().Before(deadline) {
			return false
		}
		if w.due.Load() {
			break
		}
		c.wait(deadline)
	}
	return true
}
