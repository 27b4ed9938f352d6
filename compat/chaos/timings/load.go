package main

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockserver/lockserver/compat/wire"
)

const unlockScript = `return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1])`

var errReply = errors.New("error reply")

// connection moves to the next node when it breaks.
type connection struct {
	addrs []string
	next  int
	conn  *wire.Conn
}

func (c *connection) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

func (c *connection) do(args ...string) (err error) {
	for tries := 0; c.conn == nil; tries++ {
		if tries == len(c.addrs) {
			return err
		}
		c.conn, err = wire.Dial(c.addrs[c.next%len(c.addrs)], 2)
		c.next++
	}
	reply, err := c.conn.Do(args...)
	switch {
	case err != nil || reply.Kind == wire.Closed:
		c.close()
		return errors.Join(errors.New("the connection closed"), err)
	case reply.Kind == wire.Error:
		return fmt.Errorf("%w: %s", errReply, reply.Text)
	}
	return nil
}

// experience is what the clients of a load saw.
type experience struct {
	replies, errorReplies, closed int
	slowest                       time.Duration
}

func (e experience) String() string {
	return fmt.Sprintf("slowest of %d replies %v, %d error replies, %d closed connections",
		e.replies, e.slowest.Round(time.Millisecond), e.errorReplies, e.closed)
}

func (e *experience) note(took time.Duration, err error) {
	e.slowest = max(e.slowest, took)
	switch {
	case err == nil:
		e.replies++
	case errors.Is(err, errReply):
		e.errorReplies++
	default:
		e.closed++
	}
}

// startLoad has each client lock and unlock a key of its own, as fast as it can.
func startLoad(addrs []string, clients int) (stop func() experience) {
	var (
		running  sync.WaitGroup
		stopping atomic.Bool
		mu       sync.Mutex
		seen     experience
	)
	for i := range clients {
		running.Go(func() {
			c, key := &connection{addrs: addrs, next: i}, "lock-"+strconv.Itoa(i)
			defer c.close()
			cycle := [][]string{{"SET", key, "held", "NX", "PX", "30000"}, {"EVAL", unlockScript, "1", key, "held"}}
			for turn := 0; !stopping.Load(); turn++ {
				started := time.Now()
				err := c.do(cycle[turn%len(cycle)]...)
				took := time.Since(started)
				mu.Lock()
				seen.note(took, err)
				mu.Unlock()
			}
		})
	}
	return func() experience {
		stopping.Store(true)
		running.Wait()
		return seen
	}
}
