package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockserver/lockserver/compat/chaos/check"
	"github.com/lockserver/lockserver/compat/harness"
	"github.com/lockserver/lockserver/compat/wire"
)

const (
	// pace is the longest rest between two commands of a client.
	pace = 150 * time.Millisecond
	// Just before a fault the clients speed up, so that it meets commands in flight.
	burstSpeedUp = 20
	burstTime    = pace / 2

	clientsPerObject = 3
)

// failure is a command that was not served.
type failure struct {
	check.Span
	command string
	reply   wire.Reply
}

// load is clients of every kind, and the record of what they saw.
type load struct {
	t        *testing.T
	addrs    []string
	seed     uint64
	started  time.Time
	bursting atomic.Bool
	stopping chan struct{}
	stop     func() // waits for the clients, but not for the subscribers
	clients  sync.WaitGroup
	spawned  int

	leaving     chan struct{}
	subscribers sync.WaitGroup

	mu            sync.Mutex
	served        []check.Span
	failures      []failure
	histories     map[objectKey][]check.Op
	leases        []*check.Lease
	grants        map[string][]check.Grant // by the kind of token
	published     []check.Publication
	subscriptions []*check.Subscription
	digests       []check.Digest
}

// newLoad has no clients yet.
func newLoad(t *testing.T, seed uint64, addrs []string) *load {
	l := &load{
		t: t, addrs: addrs, seed: seed, started: time.Now(), stopping: make(chan struct{}), leaving: make(chan struct{}),
		histories: map[objectKey][]check.Op{}, grants: map[string][]check.Grant{},
	}
	l.stop = sync.OnceFunc(func() {
		close(l.stopping)
		l.clients.Wait()
	})
	t.Cleanup(func() {
		l.stop()
		close(l.leaving)
		l.subscribers.Wait()
	})
	return l
}

// startLoad starts every workload, and waits until all are under way.
func startLoad(t *testing.T, seed uint64, addrs []string) *load {
	l := newLoad(t, seed, addrs)
	for _, addr := range addrs {
		l.subscribers.Go(func() { l.subscribe(addr) })
		l.spawn(1, func(c *client) { c.collectDigests(addr) })
	}
	for _, o := range objects {
		sent := new(atomic.Int64)
		l.spawn(clientsPerObject, func(c *client) { c.use(o, sent) })
	}
	l.spawn(2, (*client).watchLeases)
	l.spawn(2, (*client).takeTokens)
	l.spawn(1, (*client).publish)
	l.await("every workload to be under way", func() bool {
		return len(l.histories) >= len(objects) && len(l.leases) > 0 && len(l.grants) > 0 && len(l.digests) > 0 && l.someoneHasAMessage()
	})
	return l
}

func (l *load) someoneHasAMessage() bool {
	return slices.ContainsFunc(l.subscriptions, func(s *check.Subscription) bool { return len(s.Got) > 0 })
}

func (l *load) spawn(count int, work func(*client)) {
	for range count {
		c := &client{load: l, number: l.spawned, random: rand.New(rand.NewPCG(l.seed, uint64(l.spawned)))}
		l.spawned++
		l.clients.Go(func() {
			defer c.hangUp()
			work(c)
		})
	}
}

func (l *load) now() time.Duration { return time.Since(l.started) }

func (l *load) record(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

// await waits for a condition on the record.
func (l *load) await(what string, holds func() bool) {
	l.t.Helper()
	harness.Await(l.t, what, func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		if holds() {
			return nil
		}
		return fmt.Errorf("%d commands were served; the last failures are %v", len(l.served), l.failures[max(0, len(l.failures)-3):])
	})
}

// awaitProgress waits until commands that are sent from now on are being served.
func (l *load) awaitProgress() {
	l.t.Helper()
	const commands = 40
	from := l.now()
	l.await("the load to go on", func() bool {
		return len(l.served) >= commands &&
			!slices.ContainsFunc(l.served[len(l.served)-commands:], func(s check.Span) bool { return s.Call < from })
	})
}

// burst returns while the clients are at full speed, and slows them down soon after.
func (l *load) burst() {
	l.bursting.Store(true)
	time.Sleep(burstTime)
	time.AfterFunc(burstTime/4, func() { l.bursting.Store(false) })
}

// finish stops the clients, has the healthy nodes tell how things ended, and judges it all.
func (l *load) finish(healthy ...string) error {
	l.stop()
	l.readAllKeys(healthy[0])
	l.awaitLastMessage(healthy[0])
	l.collectLastDigests(healthy)
	return l.verdict()
}

func (l *load) verdict() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var findings []error
	for _, f := range l.failures {
		if outcomeOf(f.reply) == unexpected {
			findings = append(findings, fmt.Errorf("%s got %v at %v", f.command, f.reply, f.Return))
		}
	}
	timelines := harness.TempDir(l.t)
	for key, history := range l.histories {
		findings = append(findings, check.Linearizable(key.object.model, history, filepath.Join(timelines, key.String()+".html")))
	}
	outages := check.Outages(l.served)
	for _, lease := range l.leases {
		findings = append(findings, lease.Check(outages))
	}
	for kind, grants := range l.grants {
		if err := check.Tokens(grants); err != nil {
			findings = append(findings, fmt.Errorf("%s: %w", kind, err))
		}
	}
	var subscriptions []check.Subscription
	for _, s := range l.subscriptions {
		subscriptions = append(subscriptions, *s)
	}
	_, diverged := check.Digests(l.digests)
	return errors.Join(append(findings, diverged, check.Messages(l.published, subscriptions))...)
}

// tally counts what the checkers had to go on.
func (l *load) tally() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	counts := map[string]int{"commands served": len(l.served), "leases": len(l.leases), "subscriptions": len(l.subscriptions)}
	for _, f := range l.failures {
		switch {
		case f.reply.Kind == wire.Closed:
			counts["commands on a closed connection"]++
		case outcomeOf(f.reply) == notApplied:
			counts["commands answered as not applied"]++
		default:
			counts["commands answered outcome unknown"]++
		}
	}
	for _, history := range l.histories {
		counts["operations checked by Porcupine"] += len(history)
	}
	for _, lease := range l.leases {
		counts["looks at a lease"] += len(lease.Looks)
	}
	for _, s := range l.subscriptions {
		counts["messages received"] += len(s.Got)
	}
	counts["fenced grants"] = len(l.grants[tokenKinds[0]])
	counts["digests compared"], _ = check.Digests(l.digests)
	return counts
}
