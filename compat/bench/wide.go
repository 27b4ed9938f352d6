package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/compat/harness"
)

const (
	wideClients = 16
	// wideShare is the part of a round's length that a row of a wide table gets.
	wideShare = 10
	fanOut    = 100
)

// wide measures all else that the server does, beside one durable Redis. That Redis has no
// replica and syncs nothing for a read, so it shows what replication and ordered reads cost.
func (b *bench) wide() {
	t := b.t
	cluster := b.startLockserver(t)
	servers := map[string]*peer{nameLockserver: {[]string{cluster.Leader().Addr}, pids(cluster)}}
	if b.uses("redis") {
		// A rewrite of its log would take a core from whichever side was being measured.
		redis := startRedis(t, "--auto-aof-rewrite-percentage", "0")
		servers[nameRedis] = &peer{[]string{redis.Addr}, []int{redis.PID()}}
	}
	printWideHeader(fmt.Sprintf("Commands, %d clients", wideClients))
	for _, w := range workloads() {
		b.workloadRow(w, servers)
	}
	b.wideRow(fmt.Sprintf("PUBLISH to %d subscribers, 1 client", fanOut), onEach(servers, publishers))
	b.tlsRow()
	b.embeddedRow(servers[nameRedis])

	for _, server := range servers {
		fillCollections(t, server.addrs[0], b.size)
	}
	for _, w := range largeWorkloads(b.size) {
		b.workloadRow(w, servers)
	}
	printBackup(t, servers)
}

func printWideHeader(title string) {
	printHeader(title, "", "lockserver a second", "p99", nameRedis+" a second", "p99", "lockserver is")
}

func (b *bench) wideRow(name string, contenders []contender) {
	results := b.compare(name, b.duration/wideShare, contenders)
	ours := results[nameLockserver]
	if theirs, ok := results[nameRedis]; ok {
		printRow(name, count(ours.rate), millis(ours.p99), count(theirs.rate), millis(theirs.p99), ratio(ours.rate, theirs.rate))
	} else {
		printRow(name, count(ours.rate), millis(ours.p99), "-", "-", "-")
	}
}

// onEach puts the same clients on lockserver and, if it is there, on Redis.
func onEach(servers map[string]*peer, open func(t harness.T, addr string) []step) (contenders []contender) {
	for _, name := range []string{nameLockserver, nameRedis} {
		if p := servers[name]; p != nil {
			contenders = append(contenders, contender{name, p.pids, closedLoop(func(t harness.T) []step { return open(t, p.addrs[0]) })})
		}
	}
	return contenders
}

func (b *bench) workloadRow(w workload, servers map[string]*peer) {
	contenders := onEach(servers, func(t harness.T, addr string) []step {
		return each(wideClients, func() step { return w.open(t, dial(t, addr)) })
	})
	if strings.HasPrefix(w.name, "LOCK ") {
		contenders = contenders[:1]
	}
	b.wideRow(w.name, contenders)
}

// open gives a client a key of its own, which is deleted after the round.
func (w workload) open(t harness.T, c *conn) step {
	key := newLockName()
	t.Cleanup(func() { _ = c.do(":", "DEL", key) })
	prepare := func(exchanges []exchange) step {
		exchanges = slices.Clone(exchanges)
		for i, e := range exchanges {
			exchanges[i].args = strings.Split(strings.ReplaceAll(strings.Join(e.args, "\x00"), "$key", key), "\x00")
		}
		return func(context.Context) error { return converse(c, exchanges, w.pipelined) }
	}
	harness.Check(t, prepare(w.setUp)(context.Background()))
	return prepare(w.step)
}

func converse(c *conn, exchanges []exchange, pipelined bool) error {
	for len(exchanges) > 0 {
		batch := exchanges[:1]
		if pipelined {
			batch = exchanges
		}
		for _, e := range batch {
			c.queue(e.args...)
		}
		if err := c.flush(); err != nil {
			return err
		}
		for _, e := range batch {
			if err := c.expect(e.want); err != nil {
				return fmt.Errorf("%s: %w", e.args[0], err)
			}
		}
		exchanges = exchanges[len(batch):]
	}
	return nil
}

// publishers is one client whose step ends when every subscriber has the message.
func publishers(t harness.T, addr string) []step {
	channel, payload, publisher := newLockName(), strings.Repeat("m", 64), dial(t, addr)
	subscribers := make([]*conn, fanOut)
	for i := range subscribers {
		subscribers[i] = subscribe(t, addr, channel)
	}
	heardBy, want := integer(fanOut), message(channel, payload)
	return []step{func(context.Context) error {
		if err := publisher.do(heardBy, "PUBLISH", channel, payload); err != nil {
			return err
		}
		return expectAll(subscribers, want)
	}}
}

func fillCollections(t harness.T, addr string, size int) {
	const batch = 5000
	c := dial(t, addr)
	for first := 0; first < size; first += batch {
		var singles, pairs []string
		for i := first; i < min(first+batch, size); i++ {
			member := strconv.Itoa(i)
			singles, pairs = append(singles, member), append(pairs, member, member)
		}
		added := integer(len(singles))
		harness.Check(t, c.do(added, append([]string{"HSET", "hash"}, pairs...)...))
		harness.Check(t, c.do(added, append([]string{"ZADD", "zset"}, pairs...)...))
		harness.Check(t, c.do(integer(first+len(singles)), append([]string{"RPUSH", "list"}, singles...)...))
	}
}

func printBackup(t harness.T, servers map[string]*peer) {
	printHeader("A backup of the three large collections", "", "time")
	c, size := dial(t, servers[nameLockserver].addrs[0]), 0
	took := timed(func() {
		for chunk := []byte(nil); string(chunk) != replyNull; size += len(chunk) {
			err := sendAll([]*conn{c}, "RAFT", "BACKUP")
			harness.Check(t, err)
			chunk, err = c.read()
			harness.Check(t, err)
		}
	})
	printRow(fmt.Sprintf("lockserver, %.1f MB to a client", float64(size)/1e6), seconds(took))
	if redis := servers[nameRedis]; redis != nil {
		printRow("Redis, SAVE to its disk", seconds(timed(func() { harness.Check(t, dial(t, redis.addrs[0]).do(replyOK, "SAVE")) })))
	}
}
