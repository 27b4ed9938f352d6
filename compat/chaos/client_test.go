package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/lockserver/lockserver/compat/chaos/check"
	"github.com/lockserver/lockserver/compat/harness"
	"github.com/lockserver/lockserver/compat/wire"
)

// ask sends one command on a new connection. A failure comes back as a Closed reply.
func ask(addr string, args ...string) wire.Reply {
	conn, err := wire.Dial(addr, 2)
	if err != nil {
		return wire.Reply{Kind: wire.Closed, Text: err.Error()}
	}
	defer conn.Close()
	return exchange(conn, args)
}

// exchange sends a pipeline, and returns its last reply.
func exchange(conn *wire.Conn, pipeline ...[]string) (reply wire.Reply) {
	var err error
	for _, args := range pipeline {
		err = cmp.Or(err, conn.Send(args...))
	}
	for range pipeline {
		if err == nil {
			reply, err = conn.Read()
		}
	}
	if err != nil {
		return wire.Reply{Kind: wire.Closed, Text: err.Error()}
	}
	return reply
}

// outcome is what a reply says of its command.
type outcome int

const (
	served outcome = iota
	notApplied
	unknown
	unexpected // an error that no fault explains
)

func outcomeOf(reply wire.Reply) outcome {
	switch {
	case reply.Kind == wire.Closed:
		return unknown
	case reply.Kind != wire.Error:
		return served
	case strings.HasPrefix(reply.Text, "TRYAGAIN "), strings.HasSuffix(reply.Text, "the command was not applied"):
		return notApplied
	case strings.HasPrefix(reply.Text, "ERR outcome unknown"):
		return unknown
	}
	return unexpected
}

// insist repeats a command, which must be safe to repeat, until the node serves it.
func insist(t *testing.T, addr string, args ...string) (reply wire.Reply) {
	t.Helper()
	harness.Await(t, "a reply to "+args[0], func() error {
		if reply = ask(addr, args...); outcomeOf(reply) != served {
			return fmt.Errorf("the reply is %v", reply)
		}
		return nil
	})
	return reply
}

// movesEvery is how many commands a client sends, on average, before it tries another node.
const movesEvery = 50

// client sends the commands of one goroutine of a load. It never resends.
type client struct {
	*load
	number int
	random *rand.Rand
	conn   *wire.Conn
}

func (c *client) hangUp() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

// connect passes over nodes that hang up at once, where a command would only be another unknown.
func (c *client) connect() {
	for _, i := range c.random.Perm(len(c.addrs)) {
		if c.conn, _ = wire.Dial(c.addrs[i], 2); c.conn != nil && exchange(c.conn, []string{"PING"}).Kind != wire.Closed {
			return
		}
		c.hangUp()
	}
}

func (c *client) do(args ...string) (wire.Reply, check.Span, outcome) {
	return c.doAll([][]string{args})
}

func (c *client) doAll(pipeline [][]string) (wire.Reply, check.Span, outcome) {
	if c.conn == nil {
		c.connect()
	}
	if c.conn == nil {
		return wire.Reply{}, check.Span{}, notApplied
	}
	span := check.Span{Call: c.now()}
	reply := exchange(c.conn, pipeline...)
	span.Return = c.now()
	result := outcomeOf(reply)
	c.record(func() {
		if result == served {
			c.served = append(c.served, span)
		} else {
			c.failures = append(c.failures, failure{span, pipeline[0][0], reply})
		}
	})
	// Half of the clients that get an error stay, to test what follows on the same connection.
	if reply.Kind == wire.Closed || result != served && c.random.IntN(2) == 0 || c.random.IntN(movesEvery) == 0 {
		c.hangUp()
	}
	return reply, span, result
}

// rest waits for up to the given time, or hardly at all during a burst. It reports false at the
// end of the load.
func (c *client) rest(upTo time.Duration) bool {
	if c.bursting.Load() {
		upTo /= burstSpeedUp
	}
	select {
	case <-time.After(time.Duration(c.random.Int64N(int64(upTo)))):
		return true
	case <-c.stopping:
		return false
	}
}
