package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockserver/lockserver/compat/harness"
)

const (
	renewalsPerSecond = 5000
	renewalBatch      = 100 // as many as Redisson's watchdog renews in one script
	listPage          = "200"
	probeClients      = 8
)

// renewScript takes a command, its time and the holder, and counts the locks that were still held.
var renewScript = newScript(`
local held = 0
for _, lock in ipairs(KEYS) do
  if redis.call('hexists', lock, ARGV[3]) == 1 then held = held + redis.call(ARGV[1], lock, ARGV[2]) end
end
return held`)

// crowded is a cluster that holds many locks.
type crowded struct {
	*bench
	cluster *harness.Cluster
	locks   int
	owner   string
	renewed atomic.Int64
}

func heldLockName(i int) string { return "order:" + strconv.Itoa(1e11+i) }

func (b *bench) million() {
	empty := b.lockserver()
	t := b.t
	m := &crowded{bench: b, cluster: b.startLockserver(t), locks: b.size / renewalBatch * renewalBatch, owner: newOwner()}
	heapBefore := liveHeap(t, m.cluster.Leader())
	filling := timed(m.fill)
	heap := (liveHeap(t, m.cluster.Leader()) - heapBefore) / float64(m.locks)

	const nameFull = "full"
	results := b.compare("Cycles beside held locks", b.duration, []contender{
		b.lockserverCycles(nameLockserver, empty, empty.Leader, busyClients),
		{nameFull, pids(m.cluster), closedLoop(func(t harness.T) []step {
			addr := m.cluster.Leader().Addr
			return append(b.lockers(t, busyClients, addr), m.watchdog(t, addr))
		})},
	})
	renewals := float64(m.renewed.Load()) / (time.Duration(b.rounds) * (b.duration + b.duration/warmUpShare)).Seconds()
	snapshot, duringSnapshot := m.probeWhile(true, m.snapshot)
	listing, duringListings := m.listings()
	duringListing := duringListings[len(duringListings)/2]
	m.snapshot()
	_, atRest := m.probeWhile(false, func() { time.Sleep(listing) })
	restartOne, restartAll := m.restart()
	m.alignDeadlines()
	expiry, duringExpiry := m.probeWhile(false, m.awaitExpiry)

	printHeader(count(float64(m.locks))+" held locks", "", "measured")
	printRow("taking them, pipelined", seconds(filling))
	printRow("live heap a lock on the leader", count(heap)+" bytes")
	printRow("cycles a second, 64 clients, empty store", count(results[nameLockserver].rate))
	printRow("the same beside the locks and "+count(renewals)+" renewals a second", count(results[nameFull].rate))
	printRow("LOCK LIST of them all", seconds(listing))
	duringListing.print("in the median listing")
	duringListings[len(duringListings)-1].print("in the worst listing")
	atRest.print("with nothing else going on")
	printRow("a snapshot on each node in turn", seconds(snapshot))
	duringSnapshot.print("meanwhile")
	printRow("from kill -9 of a follower until it is ready", seconds(restartOne))
	printRow("from kill -9 of all nodes until all are ready", seconds(restartAll))
	printRow("expiry of all locks, due at one instant", seconds(expiry))
	duringExpiry.print("meanwhile")

	b.atMost("Held locks: heap a lock", heap, 500, " bytes")
	b.ratioTarget("Held locks: cycles against an empty store", results, nameFull, nameLockserver, 0.8)
	b.atMost("Held locks: slowest reply during a snapshot", duringSnapshot.slowestMs(), 50, " ms")
	b.atMost("Held locks: slowest reply during a mass expiry", duringExpiry.slowestMs(), 50, " ms")
	b.atMost("Held locks: slowest reply during the median listing", duringListing.slowestMs(), 10, " ms")
	b.atMost("Held locks: restart of a node", restartOne.Seconds(), 3, " s")
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// inBatches hands the first index of each batch of locks to one of several connections.
func (m *crowded) inBatches(locks int, send func(c *conn, first int) error) {
	const connections = 16
	var group errgroup.Group
	addr := m.cluster.Leader().Addr
	for i := range connections {
		c := dial(m.t, addr)
		group.Go(func() (err error) {
			for first := i * renewalBatch; first < locks && err == nil; first += connections * renewalBatch {
				err = send(c, first)
			}
			return err
		})
	}
	harness.Check(m.t, group.Wait())
}

func (m *crowded) fill() {
	harness.Check(m.t, renewScript.load(dial(m.t, m.cluster.Leader().Addr)))
	m.inBatches(m.locks, func(c *conn, first int) error {
		return c.pipeline(replyNull, renewalBatch, func(i int) {
			c.queue("EVALSHA", acquireScript.sha, "1", heldLockName(first+i), longLeaseMs, m.owner)
		})
	})
}

func (m *crowded) renew(c *conn, first int, command, when string) error {
	args := []string{"EVALSHA", renewScript.sha, strconv.Itoa(renewalBatch)}
	for i := range renewalBatch {
		args = append(args, heldLockName(first+i))
	}
	return c.do(integer(renewalBatch), append(args, command, when, m.owner)...)
}

// watchdog renews the locks in turn at a steady rate. Its one step lasts the round, so it is not counted.
func (m *crowded) watchdog(t harness.T, addr string) step {
	c := dial(t, addr)
	return func(ctx context.Context) error {
		for due := time.Now(); ctx.Err() == nil; due = due.Add(time.Second * renewalBatch / renewalsPerSecond) {
			time.Sleep(time.Until(due))
			if err := m.renew(c, int(m.renewed.Load())%m.locks, "pexpire", longLeaseMs); err != nil {
				return err
			}
			m.renewed.Add(renewalBatch)
		}
		return nil
	}
}

// waits are the times that a probe's acquires and releases took, in rising order.
type waits []time.Duration

func (w waits) slowestMs() float64 { return w[len(w)-1].Seconds() * 1e3 }

func (w waits) print(when string) {
	printRow(fmt.Sprintf("replies to %d clients %s: p99.9, slowest", probeClients, when), millis(w[len(w)*999/1000])+", "+millis(w[len(w)-1]))
}

// probeWhile runs lock cycles during event, and returns its length and their waits.
func (m *crowded) probeWhile(renewing bool, event func()) (length time.Duration, all waits) {
	addr := m.cluster.Leader().Addr
	var perClient [probeClients]waits
	var steps []step
	for i := range probeClients {
		l := m.newLocker(m.t, newLockName(), addr)
		// The last cycle counts too: it may be the one that the event held up.
		steps = append(steps, func(context.Context) (err error) {
			if perClient[i] = append(perClient[i], timed(func() { err = l.acquire() })); err == nil {
				perClient[i] = append(perClient[i], timed(func() { err = l.release() }))
			}
			return err
		})
	}
	if renewing {
		steps = append(steps, m.watchdog(m.t, addr))
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var group errgroup.Group
	group.Go(func() error {
		_, err := drive(ctx, steps, time.Now())
		return err
	})
	length = timed(event)
	stop()
	harness.Check(m.t, group.Wait())
	all = slices.Concat(perClient[:]...)
	slices.Sort(all)
	return length, all
}

// list leaves the pages unparsed: the garbage of parsing them would hold up the probes in this process.
func (m *crowded) list() {
	c, listed, row := dial(m.t, m.cluster.Leader().Addr), 0, []byte(bulk("name"))
	for cursor := ""; cursor != "0"; {
		c.queue("LOCK", "LIST", "CURSOR", cmp.Or(cursor, "0"), "COUNT", listPage)
		harness.Check(m.t, c.flush())
		page, err := c.read()
		harness.Check(m.t, err)
		cursor, listed = string(bytes.SplitN(page, []byte("\r\n"), 4)[2]), listed+bytes.Count(page, row)
	}
	if listed < m.locks {
		m.t.Fatalf("LOCK LIST gave %d of %d locks", listed, m.locks)
	}
}

// listings lists the locks once a round. It returns the waits of each, in the order of their slowest.
func (m *crowded) listings() (length time.Duration, all []waits) {
	for range m.rounds {
		m.snapshot() // so that none falls due meanwhile: snapshots have a figure of their own
		var during waits
		length, during = m.probeWhile(false, m.list)
		all = append(all, during)
	}
	slices.SortFunc(all, func(a, b waits) int { return cmp.Compare(a.slowestMs(), b.slowestMs()) })
	return length, all
}

func (m *crowded) snapshot() {
	for _, addr := range m.cluster.Addrs() {
		harness.Check(m.t, dial(m.t, addr).do(replyOK, "RAFT", "SNAPSHOT"))
	}
}

func (m *crowded) restart() (one, all time.Duration) {
	one = timed(m.cluster.Follower().Restart)
	all = timed(func() {
		m.cluster.Kill()
		m.cluster.Start()
	})
	return one, all
}

// alignDeadlines gives all locks one deadline, and returns when it is due. A trial on a tenth of
// the locks tells how far off it must be.
func (m *crowded) alignDeadlines() {
	trial := timed(func() {
		m.inBatches(m.locks/10, func(c *conn, first int) error { return m.renew(c, first, "pexpire", longLeaseMs) })
	})
	deadline := time.Now().Add(15*trial + time.Second)
	when := strconv.FormatInt(deadline.UnixMilli(), 10)
	m.inBatches(m.locks, func(c *conn, first int) error { return m.renew(c, first, "pexpireat", when) })
	if time.Now().After(deadline) {
		m.t.Fatalf("the locks' common deadline passed while it was being set: is the machine busy?")
	}
	time.Sleep(time.Until(deadline))
}

// awaitExpiry waits until only the probes' keys, and the latches that earlier probes left, remain.
func (m *crowded) awaitExpiry() {
	client := harness.Client(m.t, m.cluster.Leader().Addr)
	harness.Await(m.t, "the locks to expire", func() error {
		keys, err := client.DBSize(context.Background()).Result()
		if err == nil && keys >= minSize/2 {
			err = fmt.Errorf("%d keys are left", keys)
		}
		return err
	})
}

// liveHeap is the node's heap after a garbage collection that began after the call. Large ECHOs
// bring one about. They slow down before it can start, as it counts as live all that is allocated
// while it runs.
func liveHeap(t harness.T, node *harness.Node) float64 {
	const collections = "go_gc_duration_seconds_count"
	c, garbage := dial(t, node.Addr), strings.Repeat("x", 512<<10)
	echo, want := bulk(garbage), metric(t, node, collections)+2
	for deadline := time.Now().Add(harness.Patience); metric(t, node, collections) < want; {
		harness.Check(t, c.do(echo, "ECHO", garbage))
		const earliestStart = 0.65 // of the way from the live heap to the goal; Go's is 0.7
		live, goal := metric(t, node, "go_gc_heap_live_bytes"), metric(t, node, "go_memstats_next_gc_bytes")
		if metric(t, node, "go_memstats_heap_alloc_bytes") > live+earliestStart*(goal-live) {
			time.Sleep(50 * time.Millisecond)
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s did not collect its garbage", node.ID)
		}
	}
	return metric(t, node, "go_gc_heap_live_bytes")
}

func metric(t harness.T, node *harness.Node, name string) float64 {
	response, err := http.Get("http://" + node.HTTPAddr + "/metrics")
	harness.Check(t, err)
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
	var value float64
	if _, err := fmt.Sscan(rest, &value); err != nil {
		t.Fatalf("/metrics has no %s: %v", name, err)
	}
	return value
}
