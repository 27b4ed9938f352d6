package java_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

const (
	// downTime keeps a killed node away for longer than Redisson goes on retrying, so clients must move.
	downTime = 10 * time.Second
	// settleTime lets clients, which poll every 5 s at the slowest, learn that a node is back.
	settleTime = 6 * time.Second
)

// faultReport is what one app saw: FaultWorker.Report, and the release that it ran on.
type faultReport struct {
	Version, Route       string
	LocksHeld, LocksLost int
	Sales                struct {
		Orders                          []int
		Overlaps, Orphans, LongestGapMs int
	}
	Waiters    struct{ Woken, Stuck, Unsubscribed int }
	Exceptions map[string]int
}

// mayLose is what no server can prevent when the master dies. 3.16.8 gives a renewal up after some
// 4.8 s, and in cluster mode it looks for a new master only every 5 s by default. The locks are
// renewed a second apart, so at most one can fall into that gap.
func (r faultReport) mayLose(masterDeaths int) int {
	if r.Version == "3.16.8" && r.Route == "CLUSTER" {
		return masterDeaths
	}
	return 0
}

// mayDropSubscriptions is true of 3.16.8 where it follows a master. When that changes it closes its
// subscribers' connections, and may not subscribe again. It does the same with Redis.
func (r faultReport) mayDropSubscriptions() bool { return r.Version == "3.16.8" && r.Route != "PROXY" }

// fate is what a fault does to the node that discovery sends clients to.
type fate string

const (
	masterLives fate = "the master lives"
	masterDies  fate = "the master dies"
)

// fleet is an app for each release and connection mode, all on one cluster.
type fleet struct {
	cluster *harness.Cluster
	workers []app // in the order of redissonVersions
}

func TestRedissonThroughFaults(t *testing.T) {
	needJava(t)
	if !*long {
		f := startFleet(t)
		f.requireUnharmed(t, 1, func() {
			f.crash(f.master(t))
			f.rollingRestart(0)
		})
		return
	}
	const repeats = 3
	for _, fault := range []struct {
		name         string
		masterDeaths int
		cause        func(*testing.T, fleet)
	}{
		{"rolling restart", 0, func(_ *testing.T, f fleet) { f.rollingRestart(settleTime) }},
		{"leader killed", 0, func(t *testing.T, f fleet) { f.crash(f.leaderOtherThanMaster(t)) }},
		{"master killed", repeats, func(t *testing.T, f fleet) { f.crash(f.master(t)) }},
	} {
		t.Run(fault.name, func(t *testing.T) {
			f := startFleet(t)
			f.requireUnharmed(t, fault.masterDeaths, func() {
				for range repeats {
					fault.cause(t, f)
					time.Sleep(settleTime)
				}
			})
		})
	}
	for _, outage := range []time.Duration{5 * time.Second, 20 * time.Second, time.Minute} {
		for _, master := range []fate{masterLives, masterDies} {
			t.Run(fmt.Sprintf("no quorum for %v and %s", outage, master), func(t *testing.T) {
				startFleet(t).loseQuorum(t, master, outage)
			})
		}
	}
}

// loseQuorum kills two nodes of three, and starts them again after the outage.
func (f fleet) loseQuorum(t *testing.T, master fate, outage time.Duration) {
	f.step(t, "/hold")
	survivor := f.master(t)
	if master == masterDies {
		survivor = f.cluster.Nodes[(slices.Index(f.cluster.Nodes, survivor)+1)%3]
	}
	for _, node := range f.cluster.Nodes {
		if node != survivor {
			node.Kill()
		}
	}
	time.Sleep(outage)
	f.cluster.Start()
	for _, r := range f.reports(t) {
		t.Logf("| %s | %s | %d of %d kept |", r.Version, r.Route, r.LocksHeld-r.LocksLost, r.LocksHeld)
		// 3.16.8 stops renewing after one failure, and no server is there to hold it off a dead address.
		if r.Version != "3.16.8" || master == masterLives {
			assert.Zero(t, r.LocksLost, "locks lost on %s, %s", r.Version, r.Route)
		}
	}
}

func startFleet(t *testing.T) fleet {
	f := fleet{cluster: harness.StartCluster(t, 3)}
	proxy := startBalancer(t, f.cluster.Addrs()...)
	routes := []string{"SENTINEL", "REPLICATED", "CLUSTER", "CLUSTER_SCAN_1S", "PROXY"}
	for _, version := range redissonVersions {
		f.workers = append(f.workers, startWorker(t, version, "FaultWorker", property("proxy", proxy.addr),
			property("nodes", f.cluster.Addrs()...), property("routes", routes...)))
	}
	for _, worker := range f.workers {
		worker.awaitListening(t)
	}
	return f
}

func (f fleet) crash(node *harness.Node) {
	node.Kill()
	time.Sleep(downTime)
	node.Restart()
}

func (f fleet) rollingRestart(pause time.Duration) {
	for _, node := range f.cluster.Nodes {
		node.Terminate()
		node.Restart()
		time.Sleep(pause)
	}
}

// master is the node that discovery sends clients to. It need not be the leader.
func (f fleet) master(t *testing.T) *harness.Node {
	sentinel := redis.NewSentinelClient(&redis.Options{Addr: f.cluster.Leader().Addr})
	defer sentinel.Close()
	hostPort, err := sentinel.GetMasterAddrByName(t.Context(), "lockserver").Result()
	require.NoError(t, err)
	return f.cluster.Nodes[slices.Index(f.cluster.Addrs(), net.JoinHostPort(hostPort[0], hostPort[1]))]
}

func (f fleet) leaderOtherThanMaster(t *testing.T) *harness.Node {
	master := f.master(t)
	harness.Await(t, "another node to lead", func() error {
		if f.cluster.Leader() != master {
			return nil
		}
		return errors.Join(errors.New("the master leads"), harness.Client(t, master.Addr).Do(t.Context(), "RAFT", "TRANSFER").Err())
	})
	return f.cluster.Leader()
}

func (f fleet) requireUnharmed(t *testing.T, masterDeaths int, faults func()) {
	f.step(t, "/hold")
	f.step(t, "/load")
	time.Sleep(2 * time.Second) // the faults should meet a load in full swing
	faults()

	table := []string{"| Redisson | mode | sales | longest gap, ms | orphaned locks | locks lost | waiters woken | stuck | unsubscribed | exceptions |"}
	for _, r := range f.reports(t) {
		table = append(table, fmt.Sprintf("| %s | %s | %d | %d | %d | %d | %d | %d | %d | %v |", r.Version, r.Route, len(r.Sales.Orders),
			r.Sales.LongestGapMs, r.Sales.Orphans, r.LocksLost, r.Waiters.Woken, r.Waiters.Stuck, r.Waiters.Unsubscribed, r.Exceptions))
		who := r.Version + ", " + r.Route
		assert.Equal(t, []int{bottles}, slices.Compact(r.Sales.Orders), "orders in each sale on %s", who)
		assert.Zero(t, r.Sales.Overlaps, "holds that overlapped on %s", who)
		assert.LessOrEqual(t, r.LocksLost, r.mayLose(masterDeaths), "locks lost on %s", who)
		assert.Zero(t, r.Waiters.Stuck, "waiters stuck on %s", who)
		if !r.mayDropSubscriptions() {
			assert.Zero(t, r.Waiters.Unsubscribed, "waiters left with no subscription on %s", who)
		}
		assert.Positive(t, r.Waiters.Woken, "waiters woken on %s", who)
	}
	t.Log("\n" + strings.Join(table, "\n"))
}

// step calls every worker at once.
func (f fleet) step(t *testing.T, path string) []string {
	answers, errs := make([]string, len(f.workers)), make([]error, len(f.workers))
	var calls sync.WaitGroup
	for i, worker := range f.workers {
		calls.Go(func() { answers[i], errs[i] = worker.try(http.MethodPost, path) })
	}
	calls.Wait()
	for i, err := range errs {
		require.NoError(t, err, redissonVersions[i])
	}
	return answers
}

func (f fleet) reports(t *testing.T) (all []faultReport) {
	for i, answer := range f.step(t, "/report") {
		var reports []faultReport
		require.NoError(t, json.Unmarshal([]byte(answer), &reports))
		require.NotEmpty(t, reports)
		for _, report := range reports {
			report.Version = redissonVersions[i]
			all = append(all, report)
		}
	}
	return all
}
