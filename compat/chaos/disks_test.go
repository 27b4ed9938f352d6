package chaos

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/chaos/faultfs"
	"github.com/lockserver/lockserver/compat/harness"
)

func TestAPowerLossLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	for name, size := range map[string]int{"one node": 1, "three nodes": 3} {
		t.Run(name, func(t *testing.T) {
			r := startRig(t, setup{size: size, faultyDisks: true})
			l := startLoad(t, 1, addrs(r.members...))
			for _, luck := range []*rand.Rand{nil, rand.New(rand.NewPCG(1, 0))} {
				l.burst()
				r.losePower(luck, r.members...)
				r.heal()
				r.settle()
				for _, n := range r.members {
					insist(t, n.Addr, "RAFT", "SNAPSHOT")
				}
			}
			require.NoError(t, l.finish(addrs(r.members...)...))
		})
	}
}

func awaitHanging(t *testing.T, n *node) {
	harness.Await(t, n.ID+" to wait for its disk", func() error {
		if !n.disk.Hanging() {
			return errors.New("it has not synced")
		}
		return nil
	})
}

// A follower that is killed between a write and its fsync finds the entry in the page cache when it
// starts again. Unless it syncs it then, it acknowledges an entry that a power loss takes away.
func TestWhatANodeFindsAtItsStartIsSyncedBeforeItCounts(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{size: 3, faultyDisks: true})
	follower := r.ranked()[1]
	awaitApplied(t, r.members...)
	follower.disk.Hang()
	insist(t, r.ranked()[0].Addr, "SET", "lock", "held")
	awaitHanging(t, follower)
	follower.kill()

	r.isolate(follower) // a later append would sync this one too
	lastIndexAfterStart := func() string {
		follower.start()
		insist(t, follower.Addr, "RAFT", "DIGEST")
		return raftInfo(follower)["raft_last_index"]
	}
	found := lastIndexAfterStart()
	r.losePower(nil, follower)
	require.Equal(t, found, lastIndexAfterStart())
}

func TestADiskThatRefusesStopsItsNodeWithAClearMessage(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{size: 3, faultyDisks: true})
	l := startLoad(t, 1, addrs(r.members...))
	for cause, fail := range map[string]func(*faultfs.Disk){
		"no space left on device": (*faultfs.Disk).Fill,
		"input/output error":      (*faultfs.Disk).FailSyncs,
	} {
		for rank := range 2 {
			n := r.ranked()[rank]
			l.burst()
			fail(n.disk)
			require.Equal(t, 1, n.Wait())
			require.Regexp(t, "the disk under "+n.DataDir+" failed.*"+cause, n.latestLog())
			l.awaitProgress()
			r.heal()
			r.settle()
		}
	}
	require.NoError(t, l.finish(addrs(r.members...)...))
}

// A node that went on from an append that only the cache has would leave a hole in its log.
func TestAFailedAppendIsNotBuiltUpon(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{size: 1, faultyDisks: true})
	n := r.members[0]
	n.kill() // at its next start the node reads its log, which fills the cache
	r.heal()
	r.settle()

	n.disk.FailSyncs()
	require.NotEqual(t, served, outcomeOf(ask(n.Addr, "SET", "lock", "first")))
	r.heal()
	insist(t, n.Addr, "SET", "lock", "second")
	r.losePower(nil, n)
	r.heal()
	require.Equal(t, "second", insist(t, n.Addr, "GET", "lock").Text)
}

// Its subscribers would wait in silence, as it applies nothing.
func TestAFollowerWhoseDiskHangsSendsItsClientsAway(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{size: 3, faultyDisks: true})
	ranked := r.ranked()
	waiting := subscriber(t, ranked[1])
	awaitApplied(t, r.members...)
	ranked[1].disk.Hang()
	insist(t, ranked[0].Addr, "PUBLISH", "news", "unlocked")
	requireSentAway(t, ranked[1], waiting)
	r.heal()
	r.settle()
}
