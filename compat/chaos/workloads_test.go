package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockserver/lockserver/compat/chaos/check"
	"github.com/lockserver/lockserver/compat/harness"
	"github.com/lockserver/lockserver/compat/wire"
)

const (
	shortestLease, longestLease = 300 * time.Millisecond, 4 * time.Second
	digestInterval              = 250 * time.Millisecond

	// fencedScript grants a lock that is left to expire, with a token of each kind.
	fencedScript = `
		if not redis.call('set', 'fenced', ARGV[1], 'NX', 'PX', 100) then return nil end
		return {redis.call('incr', 'fenced:token'), redis.call('lock', 'token', 'fenced', ARGV[1])}`
	publishScript = `
		local number = redis.call('incr', 'messages')
		redis.call('publish', 'news', number .. ' ' .. ARGV[1])
		return number`
)

var tokenKinds = []string{"a counter, as RFencedLock keeps", "LOCK TOKEN"}

func number(reply wire.Reply) int64 {
	n, _ := strconv.ParseInt(reply.Text, 10, 64)
	return n
}

// watchLeases sets one lease after another, and looks at each until it is gone.
func (c *client) watchLeases() {
	for i := 0; c.rest(pace); i++ {
		ttl := (shortestLease + time.Duration(c.random.Int64N(int64(longestLease-shortestLease)))).Truncate(time.Millisecond)
		key := fmt.Sprintf("lease-%d-%d", c.number, i)
		_, set, result := c.do("SET", key, "held", "NX", "PX", strconv.FormatInt(ttl.Milliseconds(), 10))
		if result != served {
			continue
		}
		lease := &check.Lease{Key: key, Set: set, TTL: ttl}
		c.record(func() { c.leases = append(c.leases, lease) })
		for left := ttl; left >= 0 && c.rest(pace); {
			if reply, span, result := c.do("PTTL", key); result == served {
				left = time.Duration(number(reply)) * time.Millisecond
				c.record(func() { lease.Looks = append(lease.Looks, check.Look{Span: span, Left: left}) })
			}
		}
	}
}

func (c *client) takeTokens() {
	for i := 0; c.rest(pace); i++ {
		reply, span, _ := c.do("EVAL", fencedScript, "0", fmt.Sprintf("%d-%d", c.number, i))
		if reply.Kind != wire.Array {
			continue
		}
		c.record(func() {
			for i, kind := range tokenKinds {
				c.grants[kind] = append(c.grants[kind], check.Grant{Span: span, Token: number(reply.Elems[i])})
			}
		})
	}
}

func (c *client) publish() {
	for i := 0; c.rest(pace / 2); i++ {
		id := strconv.Itoa(i)
		if reply, span, result := c.do("EVAL", publishScript, "0", id); result == served {
			c.notePublished(span, reply, id)
		}
	}
}

func (l *load) notePublished(span check.Span, reply wire.Reply, id string) {
	message := check.Message{Number: int(number(reply)), ID: id}
	l.record(func() { l.published = append(l.published, check.Publication{Span: span, Message: message}) })
}

// subscribe keeps a subscriber on one node until the test ends.
func (l *load) subscribe(addr string) {
	for {
		if conn, err := wire.Dial(addr, 2); err == nil {
			l.listen(addr, conn)
			_ = conn.Close()
		}
		select {
		case <-time.After(pace):
		case <-l.leaving:
			return
		}
	}
}

func (l *load) listen(addr string, conn *wire.Conn) {
	s := &check.Subscription{Node: addr, Subscribe: check.Span{Call: l.now()}, Open: true}
	if exchange(conn, []string{"SUBSCRIBE", "news"}).Kind != wire.Array {
		return
	}
	s.Subscribe.Return = l.now()
	l.record(func() { l.subscriptions = append(l.subscriptions, s) })
	for {
		select {
		case <-l.leaving:
			return
		default:
		}
		if conn.Silent(pace) {
			continue
		}
		reply, err := conn.Read()
		if err != nil || reply.Kind == wire.Closed {
			l.record(func() { s.Open = false })
			return
		}
		var m check.Message // anything but a message is noted as number 0
		if len(reply.Elems) == 3 {
			numberText, id, _ := strings.Cut(reply.Elems[2].Text, " ")
			m.Number, _ = strconv.Atoi(numberText)
			m.ID = id
		}
		l.record(func() { s.Got = append(s.Got, m) })
	}
}

// awaitLastMessage publishes once more, and waits until each earlier subscriber has it or is closed.
func (l *load) awaitLastMessage(addr string) {
	span := check.Span{Call: l.now()}
	reply := insist(l.t, addr, "EVAL", publishScript, "0", "last")
	span.Return = l.now()
	l.notePublished(span, reply, "last")
	l.await("each subscriber to get the last message or be closed", func() bool {
		return !slices.ContainsFunc(l.subscriptions, func(s *check.Subscription) bool {
			arrived := len(s.Got) > 0 && s.Got[len(s.Got)-1].Number >= int(number(reply))
			return s.Open && s.Subscribe.Return < span.Call && !arrived
		})
	})
}

// collectDigests asks at the same instants as its likes on the other nodes, so that they often
// find their nodes at one index.
func (c *client) collectDigests(addr string) {
	for {
		select {
		case <-time.After(digestInterval - c.now()%digestInterval):
			c.noteDigest(addr)
		case <-c.stopping:
			return
		}
	}
}

// noteDigest returns the index, or -1 without an answer.
func (l *load) noteDigest(addr string) int64 {
	reply := ask(addr, "RAFT", "DIGEST")
	if reply.Kind != wire.Array {
		return -1
	}
	d := check.Digest{Node: addr, Index: number(reply.Elems[0]), Sum: reply.Elems[1].Text}
	l.record(func() { l.digests = append(l.digests, d) })
	return d.Index
}

func (l *load) collectLastDigests(healthy []string) {
	harness.Await(l.t, "all nodes to be at one index", func() error {
		var indexes []int64
		for _, addr := range healthy {
			indexes = append(indexes, l.noteDigest(addr))
		}
		if lowest := slices.Min(indexes); lowest < 0 || lowest != slices.Max(indexes) {
			return fmt.Errorf("they are at %v", indexes)
		}
		return nil
	})
}
