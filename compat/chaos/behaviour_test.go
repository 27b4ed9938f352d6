package chaos

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/chaos/check"
	"github.com/lockserver/lockserver/compat/harness"
	"github.com/lockserver/lockserver/compat/wire"
)

// requireNoErrors runs a load through some nodes while a fault comes and goes. A starved machine
// may need longer than the hold for an election, so errors that took that long earn another try.
func requireNoErrors(t *testing.T, s setup, through func(ranked []*node) []*node, fault func(*rig, *load, *node)) {
	var failures []failure
	for range 3 {
		r := startRig(t, s)
		ranked := r.ranked()
		l := startLoad(t, 1, addrs(through(ranked)...))
		l.burst()
		fault(r, l, ranked[0])
		l.awaitProgress()
		r.heal()
		r.settle()
		require.NoError(t, l.finish(addrs(r.members...)...))
		if failures = l.failures; !slices.ContainsFunc(failures, func(f failure) bool { return f.Return-f.Call >= holdTime }) {
			break
		}
	}
	require.Empty(t, failures)
}

func followers(ranked []*node) []*node { return ranked[1:] }

func everyNode(ranked []*node) []*node { return ranked }

func (r *rig) awaitLeaderOtherThan(old *node) {
	harness.Await(r.t, "a new leader", func() error {
		if !slices.ContainsFunc(without(r.members, old), (*node).leads) {
			return fmt.Errorf("only %s has led", old.ID)
		}
		return nil
	})
}

func TestAFailoverIsOnlyAPause(t *testing.T) {
	t.Parallel()
	t.Run("killed leader", func(t *testing.T) {
		requireNoErrors(t, setup{size: 3}, followers, func(_ *rig, _ *load, leader *node) { leader.kill() })
	})
	t.Run("paused leader", func(t *testing.T) {
		requireNoErrors(t, setup{size: 3}, followers, func(_ *rig, _ *load, leader *node) { leader.Pause() })
	})
	t.Run("leader with a hung disk", func(t *testing.T) {
		requireNoErrors(t, setup{size: 3, faultyDisks: true}, followers, func(r *rig, _ *load, leader *node) {
			leader.disk.Hang()
			r.awaitLeaderOtherThan(leader)
		})
	})
	t.Run("clients of a deposed leader", func(t *testing.T) {
		requireNoErrors(t, setup{size: 3}, everyNode, func(r *rig, _ *load, leader *node) {
			r.isolate(leader)
			r.awaitLeaderOtherThan(leader)
			r.heal()
		})
	})
}

// Clients see no error but a closed connection, and what they sent on it was not applied.
func TestInARollingRestartEachNodeAnswersWhatItAccepted(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{size: 3})
	l := startLoad(t, 1, addrs(r.members...))
	for _, n := range r.ranked() {
		l.burst()
		n.Terminate()
		n.start()
		r.settle()
	}
	l.stop()
	for key, history := range l.histories {
		l.histories[key] = slices.DeleteFunc(history, func(op check.Op) bool { return op.Unknown })
	}
	require.NoError(t, l.finish(addrs(r.members...)...))
	for _, f := range l.failures {
		assert.Equal(t, wire.Closed, f.reply.Kind, "%v", f)
	}
}

func TestASubscriberOnANodeThatInstallsASnapshotMissesNothingSilently(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{size: 3})
	ranked := r.ranked()
	l := newLoad(t, 1, addrs(ranked[0]))
	l.subscribers.Go(func() { l.subscribe(ranked[1].Addr) })
	l.spawn(1, (*client).publish)
	l.await("a message", l.someoneHasAMessage)

	r.isolate(ranked[1])
	insist(t, ranked[0].Addr, "EVAL", publishScript, "0", "in the snapshot")
	blow{rig: r, target: ranked[1], other: ranked[0]}.outrun()
	r.errands.Wait()
	r.heal()
	r.settle()
	require.Contains(t, ranked[1].latestLog(), "installing a snapshot")
	require.NoError(t, l.finish(addrs(r.members...)...))
}

func subscriber(t *testing.T, n *node) *wire.Conn {
	conn, err := wire.Dial(n.Addr, 2)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.Equal(t, wire.Array, exchange(conn, []string{"SUBSCRIBE", "news"}).Kind)
	return conn
}

func requireSentAway(t *testing.T, n *node, subscriber *wire.Conn) {
	reply, err := subscriber.Read()
	require.NoError(t, err, "the subscriber on %s was left waiting", n.ID)
	require.Equal(t, wire.Closed, reply.Kind)
	require.ErrorContains(t, n.Ready(), "503")
}

// requireNothingServed sends a read and a grant to each node, all at once.
func requireNothingServed(t *testing.T, nodes ...*node) {
	var asking sync.WaitGroup
	for _, n := range nodes {
		for _, args := range [][]string{{"GET", "stock"}, {"SET", "lock", n.ID, "NX"}} {
			asking.Go(func() {
				reply := ask(n.Addr, args...)
				assert.Contains(t, []outcome{notApplied, unknown}, outcomeOf(reply), "%s answers %v with %v", n.ID, args, reply)
			})
		}
	}
	asking.Wait()
}

func TestAMinorityServesNothingAndSendsItsClientsAway(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{size: 5})
	ranked := r.ranked()
	minority, majority := ranked[:2], ranked[2:]
	insist(t, minority[0].Addr, "SET", "stock", "1")
	subscribers := []*wire.Conn{subscriber(t, minority[0]), subscriber(t, minority[1])}

	r.isolate(minority...)
	requireNothingServed(t, minority...)
	insist(t, majority[0].Addr, "SET", "stock", "0")
	for i, n := range minority {
		requireSentAway(t, n, subscribers[i])
	}
	r.heal()
	r.settle()
	require.Equal(t, `["0", nil]`, insist(t, minority[0].Addr, "MGET", "stock", "lock").String())
}

func TestANodeThatLostItsDirectoryHasNoVoteAndFoundsNothing(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{size: 3})
	emptied, holder, behind := r.members[0], r.members[1], r.members[2] // the first is the one that founds
	behind.kill()
	insist(t, holder.Addr, "SET", "lock", "first")
	holder.kill()
	r.erase(emptied)
	emptied.start()
	behind.start()
	for _, n := range []*node{emptied, behind} {
		insist(t, n.Addr, "RAFT", "MEMBERS")
	}
	requireNothingServed(t, emptied, behind)
	r.heal()
	r.settle()
	require.Equal(t, "first", insist(t, emptied.Addr, "GET", "lock").Text)
}

// spoil changes the last copy of a text in the files that match a pattern under the node's data.
func spoil(t *testing.T, n *node, pattern, text string) {
	paths, err := filepath.Glob(filepath.Join(n.DataDir, "state", pattern))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	data, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	at := bytes.LastIndex(data, []byte(text))
	require.Positive(t, at)
	clear(data[at : at+len(text)])
	require.NoError(t, os.WriteFile(paths[0], data, 0o600))
}

// awaitApplied waits until the nodes have the same state.
func awaitApplied(t *testing.T, nodes ...*node) {
	l := newLoad(t, 1, nil)
	l.collectLastDigests(addrs(nodes...))
	require.NoError(t, l.verdict())
}

func TestATornAppendIsRepairedAndOtherDamageIsRefused(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{size: 3})
	leader, n := r.ranked()[0], r.ranked()[1]
	// With no key left, the leader commits no ticks, and this entry stays the last.
	appendOnly := func(text string) {
		insist(t, leader.Addr, "EVAL", `redis.call('set', 'k', ARGV[1]) redis.call('del', 'k')`, "0", text)
		awaitApplied(t, r.members...)
	}
	requireRefusal := func() {
		n.start()
		require.Equal(t, 1, n.Wait())
		require.Contains(t, n.latestLog(), "damaged")
		r.erase(n)
		n.start()
		r.settle()
	}

	appendOnly("the last append")
	n.kill()
	spoil(t, n, "log/*.wal", "the last append")
	n.start()
	r.settle()
	require.Contains(t, n.latestLog(), "torn")

	appendOnly("an earlier append")
	appendOnly("a later one")
	n.kill()
	spoil(t, n, "log/*.wal", "an earlier append")
	requireRefusal()

	insist(t, leader.Addr, "SET", "k", "in a snapshot")
	awaitApplied(t, r.members...)
	insist(t, n.Addr, "RAFT", "SNAPSHOT")
	n.kill()
	spoil(t, n, "snapshots/*/state.bin", "in a snapshot")
	requireRefusal()
	awaitApplied(t, r.members...)
}

func TestAWallClockStepReachesTheNodeAndMovesNoLease(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{size: 1, embedded: true})
	n, started := r.members[0], time.Now()
	insist(t, n.Addr, "SET", "lock", "held", "PXAT", strconv.FormatInt(started.Add(time.Hour).UnixMilli(), 10))
	for _, offset := range []time.Duration{24 * time.Hour, -24 * time.Hour} {
		r.stepClock(n, offset)
		harness.Await(t, "TIME to step", func() error {
			if told := time.Unix(number(insist(t, n.Addr, "TIME").Elems[0]), 0); (time.Until(told) - offset).Abs() > time.Hour {
				return fmt.Errorf("it is %v", told)
			}
			return nil
		})
		left := time.Duration(number(insist(t, n.Addr, "PTTL", "lock"))) * time.Millisecond
		require.InDelta(t, time.Hour, left, float64(time.Since(started)+time.Second))
	}
}
