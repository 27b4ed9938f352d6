package cluster

import (
	"io"
	"net"
	"runtime/debug"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/store"
)

func TestAnyNodeServesAndAllSurviveARestart(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.load(c.nodes...)()
	want := c.nodes[0].do("get load")
	for _, n := range c.nodes {
		n.stop()
	}
	c.start()
	for _, n := range c.nodes {
		require.Equal(t, want, n.do("get load"))
	}
	c.requireSameState(c.nodes...)
}

func TestLeaderDeathIsOnlyAPause(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, others := c.roles()
	finish := c.load(others...)
	leader.stop()
	finish()
	leader.start()
	c.requireSameState(c.nodes...)
}

func TestClientsOfADeposedLeaderSeeOnlyAPause(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, others := c.roles()
	finish := c.load(c.nodes...)
	c.isolate(leader)
	c.roles(others...)
	c.heal()
	finish()
	c.requireSameState(c.nodes...)
}

func TestBrokenStreamsApplyNothingTwice(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, others := c.roles()
	finish := c.load(others[0])
	for range 15 {
		before := leader.Status().AppliedIndex
		eventually(t, "entries commit", func() bool { return leader.Status().AppliedIndex > before+5 })
		c.breakLinks(others[0])
	}
	finish()
}

// Raft's VerifyLeader counts answers to messages sent before the read, so a deposed leader that
// gets them late would serve a stale value.
func TestLateAnswersDoNotLetADeposedLeaderRead(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	old, others := c.roles()
	require.Equal(t, "1", old.do("incr k"))
	for _, n := range others {
		c.hold(n, old)
	}
	read := func() <-chan string {
		replies := make(chan string, 1)
		go func() {
			reply, _ := old.NewCaller().Do("get k")
			replies <- string(reply)
		}()
		return replies
	}
	before := old.raft.LastIndex()
	early := read()
	eventually(t, "both followers have answered", func() bool {
		return min(others[0].raft.LastIndex(), others[1].raft.LastIndex()) > before
	})
	c.isolate(old)
	// This only hurries the election, so that it ends while the old leader still thinks it leads.
	_, _ = others[0].transport.campaign(&raft.TimeoutNowRequest{RPCHeader: senderHeader(others[0].id, others[0].address)})
	next, _ := c.roles(others...)
	require.Equal(t, "2", next.do("incr k"))

	sent := func() (counter uint64, usable bool) {
		old.router.mu.Lock()
		defer old.router.mu.Unlock()
		return old.router.counter, old.router.usable()
	}
	earlier, _ := sent()
	late := read()
	eventually(t, "the read is under way", func() bool { counter, usable := sent(); return counter > earlier || !usable })
	c.heal()
	require.Equal(t, "2", <-late)
	<-early
}

// With Raft's heartbeat fast path, a heartbeat from a newer leader changes the term under the old
// leader's main loop, which then stores an entry under that term and applies it alone.
func TestAHeartbeatFromANewerLeaderLeavesNoStrayEntry(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	old, others := c.roles()
	old.do("get k")
	c.isolate(old)

	newer := old.raft.CurrentTerm() + 1
	heartbeat := &raft.AppendEntriesRequest{RPCHeader: senderHeader(others[0].id, others[0].address), Term: newer}
	_, err := old.transport.append(heartbeat)
	require.NoError(t, err)
	require.ErrorIs(t, old.raft.Apply([]byte("stray"), 0).Error(), raft.ErrNotLeader)
	require.Less(t, old.disk.log.termAt(old.raft.LastIndex()), newer)

	next, _ := c.roles(others...)
	next.do("incr k")
	c.heal()
	c.requireSameState(c.nodes...)
}

func TestAMinorityAnswersNothingAndAppliesNothingLate(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, others := c.roles()
	cutOff := others[0]
	cutOff.awaitReady()
	c.isolate(cutOff)

	caller := cutOff.NewCaller()
	_, err := caller.Do("incr k")
	require.ErrorIs(t, err, ErrUnknown, "it was sent")
	_, err = cutOff.NewCaller().Do("get k")
	require.ErrorIs(t, err, ErrNotApplied, "it was never sent")
	require.False(t, cutOff.Status().Ready)
	require.Greater(t, cutOff.Status().CutOffFor, HoldTime)

	c.heal()
	cutOff.awaitReady()
	reply, err := caller.Do("get k")
	require.NoError(t, err)
	require.Equal(t, "0", string(reply))
	require.Equal(t, "0", leader.do("get k"))
}

func TestALeaderWhoseDiskHangsIsReplaced(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, others := c.roles()
	finish := c.load(others...)
	func() {
		leader.disk.log.writing.Lock()
		defer leader.disk.log.writing.Unlock()
		c.roles(others...)
		require.False(t, leader.Status().Ready)
		finish()
	}()
	leader.awaitReady()
	c.requireSameState(c.nodes...)
}

func TestALeaseNeitherEndsEarlyNorStartsOverAcrossAFailover(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, others := c.roles()
	const lease = 3 * time.Second
	asked := time.Now()
	leader.do("lease k 3000")
	left := func(n *testNode) (ms int64) {
		n.View(func(st *store.Store) { ms = st.Peek(0, "k").Deadline() - st.Time().LeaseMs })
		return ms
	}
	eventually(t, "half the lease is used", func() bool { return left(others[0]) < 1500 && left(others[1]) < 1500 })
	leader.stop()
	next, _ := c.roles(others...)
	if next.do("get k") == "1" {
		require.Less(t, left(next), int64(1500))
	}
	eventually(t, "the lease ends", func() bool { return next.do("get k") == "0" })
	require.Greater(t, time.Since(asked), lease)
}

func TestANodeThatWasDownPastASnapshotCatchesUp(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	for _, n := range c.nodes {
		n.cfg.SnapshotEntries = 20
	}
	c.start()
	leader, others := c.roles()
	behind := others[0]
	behind.stop()
	finish := c.load(leader, others[1])
	eventually(t, "the logs are compacted", func() bool {
		first, _ := leader.disk.log.FirstIndex()
		otherFirst, _ := others[1].disk.log.FirstIndex()
		return min(first, otherFirst) > behind.raft.LastIndex()+100
	})
	behind.skips.Store(0)
	behind.start()
	behind.awaitReady()
	finish()
	require.Positive(t, behind.skips.Load())
	c.requireSameState(c.nodes...)

	behind.stop()
	behind.start()
	c.requireSameState(c.nodes...)
}

// A follower whose new stream was left open would go on trusting this node, and call nobody.
func TestAStoppedNodeHangsUpOnPeersThatItStillAccepts(t *testing.T) {
	n := startCluster(t, 1).nodes[0]
	n.Node.stop(errClosed)
	conn, err := net.Dial("tcp", n.address)
	require.NoError(t, err)
	defer conn.Close()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a finalizer would close it too
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience)))
	_, err = conn.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
}
