package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/lockserver/lockserver/compat/harness"
)

const hotWaiters = 16

// hotLock measures hand-offs: grants of one lock to another client than its last holder. The
// latencies are a client's wait for its turn.
func (b *bench) hotLock() {
	cluster := b.lockserver()
	on := func(name string, pids []int, addr func() string) contender {
		return contender{name, pids, closedLoop(func(t harness.T) []step { return b.subscribedWaiters(t, addr()) })}
	}
	contenders := []contender{on(nameLockserver, pids(cluster), func() string { return cluster.Leader().Addr })}
	if b.uses("follower") {
		contenders = append(contenders, on(nameFollower, pids(cluster), func() string { return cluster.Follower().Addr }))
	}
	if b.uses("redis") {
		contenders = append(contenders, on(nameRedis, b.redis().pids[:1], func() string { return b.redis().addrs[0] }))
	}
	if b.uses("etcd") {
		contenders = append(contenders, contender{nameEtcd, b.etcd().pids, closedLoop(b.etcdWaiters)})
	}
	results := b.compareAndShow(fmt.Sprintf("Hand-offs of one hot lock, %d waiters", hotWaiters), contenders)
	b.ratioTarget("Hot lock: hand-offs against etcd", results, nameLockserver, nameEtcd, 2)
	b.ratioTarget("Hot lock: waiters on a follower against the leader", results, nameFollower, nameLockserver, 0.5)
}

// subscribedWaiters are like so many processes: each has its own subscription, so each release
// wakes them all, and all but one try in vain.
func (b *bench) subscribedWaiters(t harness.T, addr string) []step {
	name := newLockName()
	var last atomic.Pointer[locker]
	return each(hotWaiters, func() step {
		l := b.newLocker(t, name, addr)
		woken := listen(t, addr, l.channel)
		return func(ctx context.Context) error {
			for {
				select {
				case <-ctx.Done():
					return ctx.Err()
				case err := <-woken:
					if err != nil {
						return err
					}
				}
				if last.Load() == l {
					continue
				}
				if granted, err := l.try(); err != nil {
					return err
				} else if granted {
					last.Store(l)
					return l.release()
				}
			}
		}
	})
}

// listen subscribes to a lock's channel. It gives nil at the start and after messages, or an error.
func listen(t harness.T, addr, channel string) <-chan error {
	woken, stop, stopped := make(chan error, 1), make(chan struct{}), make(chan struct{})
	c := subscribe(t, addr, channel)
	woken <- nil
	go func() {
		defer close(stopped)
		for want := message(channel, "0"); ; {
			if err := c.expect(want); err != nil {
				select {
				case woken <- err:
				case <-stop:
				}
				return
			}
			select {
			case woken <- nil:
			default:
			}
		}
	}()
	t.Cleanup(func() {
		close(stop)
		_ = c.socket.Close()
		<-stopped
	})
	return woken
}

func subscribe(t harness.T, addr, channel string) *conn {
	c := dial(t, addr)
	harness.Check(t, c.do("*3\r\n"+bulk("subscribe")+bulk(channel)+replyOne, "SUBSCRIBE", channel))
	return c
}

func message(channel, payload string) string {
	return "*3\r\n" + bulk("message") + bulk(channel) + bulk(payload)
}

// try attempts a lock on one server, which answers null or the holder's lease.
func (l *locker) try() (granted bool, err error) {
	if err := l.sendAcquire(); err != nil {
		return false, err
	}
	reply, err := l.servers[0].read()
	if err == nil && string(reply) != replyNull && (reply[0] != ':' || reply[1] == '-') {
		err = errors.New("an acquire got " + string(reply))
	}
	return string(reply) == replyNull, err
}

// etcdWaiters need no rule against a holder that takes the lock again: etcd's mutex is a queue.
func (b *bench) etcdWaiters(t harness.T) []step {
	client, name := etcdLeader(t, b.etcd()), newLockName()
	return each(hotWaiters, func() step { return etcdCycle(t, client, name) })
}
