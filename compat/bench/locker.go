package main

import (
	"context"
	"crypto/rand"
	"crypto/sha1"
	"fmt"
	"strconv"

	"github.com/lockserver/lockserver/compat/harness"
)

type script struct{ source, sha string }

func newScript(source string) script {
	return script{source, fmt.Sprintf("%x", sha1.Sum([]byte(source)))}
}

func (s script) load(c *conn) error { return c.do(bulk(s.sha), "SCRIPT", "LOAD", s.source) }

// These take the arguments of Redisson 3.52's RLock scripts and run the same commands.
var (
	acquireScript = newScript(`
if redis.call('exists', KEYS[1]) == 1 and redis.call('hexists', KEYS[1], ARGV[2]) == 0 then
  return redis.call('pttl', KEYS[1])
end
redis.call('hincrby', KEYS[1], ARGV[2], 1)
redis.call('pexpire', KEYS[1], ARGV[1])
return nil`)

	releaseScript = newScript(`
local earlier = redis.call('get', KEYS[3])
if earlier then return tonumber(earlier) end
if redis.call('hexists', KEYS[1], ARGV[3]) == 0 then return nil end
local freed = 0
if redis.call('hincrby', KEYS[1], ARGV[3], -1) > 0 then
  redis.call('pexpire', KEYS[1], ARGV[2])
else
  redis.call('del', KEYS[1])
  redis.call(ARGV[4], KEYS[2], ARGV[1])
  freed = 1
end
redis.call('set', KEYS[3], freed, 'px', ARGV[5])
return freed`)
)

const (
	leaseMs      = "30000"
	longLeaseMs  = "3600000"
	latchLeaseMs = "18000"
	// firstLatch gives each latch's counter 16 hex digits, half of a Redisson request id.
	firstLatch = 1 << 60
)

// locker is one client of one lock. With three servers it is a RedLock client, which writes to all
// of them before it reads from any.
type locker struct {
	name, channel, owner string
	latchPrefix          string
	latchCount           uint64

	servers []*conn
	// latchServers carry the DEL of each release's latch. Its reply is read when it is next in the way.
	latchServers []*conn
	pipelineDel  bool
	delPending   bool
}

func (b *bench) newLocker(t harness.T, name string, addrs ...string) *locker {
	l := &locker{
		name: name, channel: "redisson_lock__channel:{" + name + "}", owner: newOwner(),
		latchPrefix: "redisson_unlock_latch:{" + name + "}:" + rand.Text()[:16], latchCount: firstLatch,
		pipelineDel: b.pipelineDel,
	}
	for _, addr := range addrs {
		server := dial(t, addr)
		l.servers = append(l.servers, server)
		if !b.pipelineDel {
			server = dial(t, addr)
		}
		l.latchServers = append(l.latchServers, server)
	}
	return l
}

// newOwner is shaped like Redisson's holder: a client's UUID and a thread id.
func newOwner() string {
	id := make([]byte, 16)
	_, _ = rand.Read(id) // never fails
	return fmt.Sprintf("%x-%x-%x-%x-%x:42", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// newLockName never repeats, so a lock that an earlier round left held is in nobody's way.
func newLockName() string { return "order:" + rand.Text()[:12] }

func loadLockScripts(t harness.T, addr string) {
	c := dial(t, addr)
	harness.Check(t, acquireScript.load(c))
	harness.Check(t, releaseScript.load(c))
}

// cycle locks and unlocks a lock that nobody else wants.
func (l *locker) cycle(context.Context) error {
	if err := l.acquire(); err != nil {
		return err
	}
	return l.release()
}

func (l *locker) acquire() error {
	if err := l.sendAcquire(); err != nil {
		return err
	}
	return expectAll(l.servers, replyNull)
}

func (l *locker) sendAcquire() error {
	if err := sendAll(l.servers, "EVALSHA", acquireScript.sha, "1", l.name, leaseMs, l.owner); err != nil {
		return err
	}
	if l.pipelineDel {
		return l.settleDel()
	}
	return nil
}

func (l *locker) release() error {
	l.latchCount++
	latch := l.latchPrefix + strconv.FormatUint(l.latchCount, 16)
	err := sendAll(l.servers, "EVALSHA", releaseScript.sha, "3", l.name, l.channel, latch, "0", leaseMs, l.owner, "PUBLISH", latchLeaseMs)
	if err != nil {
		return err
	}
	if err := expectAll(l.servers, replyOne); err != nil {
		return err
	}
	if err := l.settleDel(); err != nil {
		return err
	}
	l.delPending = true
	if !l.pipelineDel {
		return sendAll(l.latchServers, "DEL", latch)
	}
	for _, c := range l.latchServers {
		c.queue("DEL", latch)
	}
	return nil
}

func (l *locker) settleDel() error {
	if !l.delPending {
		return nil
	}
	l.delPending = false
	return expectAll(l.latchServers, replyOne)
}

func sendAll(servers []*conn, args ...string) error {
	for _, c := range servers {
		c.queue(args...)
		if err := c.flush(); err != nil {
			return err
		}
	}
	return nil
}

func expectAll(servers []*conn, want string) error {
	for _, c := range servers {
		if err := c.expect(want); err != nil {
			return err
		}
	}
	return nil
}
