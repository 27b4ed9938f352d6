package cluster

import (
	"bytes"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/store"
)

func memberNames(n *testNode) (names []string) {
	for _, m := range n.Members(n.t.Context()) {
		names = append(names, m.ID)
	}
	return names
}

func TestGrowingAndShrinkingUnderLoad(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	first := c.nodes[0]
	finish := c.load(first)
	for range 4 {
		through := c.nodes[len(c.nodes)-1]
		n := c.add()
		n.cfg.Join = through.address
		n.start()
		n.awaitReady()
	}
	require.Equal(t, []string{"n1", "n2", "n3", "n4", "n5"}, memberNames(first))

	require.NoError(t, c.nodes[1].TransferLeadership(t.Context(), "n5"))
	require.Equal(t, "n5", c.nodes[1].Status().LeaderID)
	require.NoError(t, first.RemoveMember(t.Context(), "n5"), "the leader itself")
	require.NoError(t, first.RemoveMember(t.Context(), "n4"))
	finish()
	require.Equal(t, []string{"n1", "n2", "n3"}, memberNames(first))
	c.requireSameState(c.nodes[:3]...)
}

func TestAChangeThatLosesTheQuorumIsRefused(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, others := c.roles()
	others[0].stop()
	require.ErrorContains(t, leader.RemoveMember(t.Context(), others[1].cfg.ID), "would lose the quorum")
	require.ErrorContains(t, leader.RemoveMember(t.Context(), "n9"), `no member named "n9"`)
	require.ErrorContains(t, leader.TransferLeadership(t.Context(), others[0].cfg.ID), "cannot lead now")
	require.NoError(t, others[1].RemoveMember(t.Context(), others[0].cfg.ID))
	require.Equal(t, "1", leader.do("incr k"))
}

func TestARetiringLeaderHandsOver(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, _ := c.roles()
	finish := c.load(c.nodes...)
	leader.Retire(t.Context())
	require.Equal(t, "follower", leader.Status().Role)
	finish()
}

func TestAnEmptiedNodeHasNoVoteUntilItHasRejoined(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	emptied, down, witness := c.nodes[0], c.nodes[1], c.nodes[2]
	witness.do("incr k")
	emptied.stop()
	down.stop()
	emptied.cfg.Dir = t.TempDir()
	emptied.start()

	eventually(t, "the witness has no leader", func() bool { return !witness.Status().Ready })
	_, err := witness.NewCaller().Do("incr k")
	require.ErrorIs(t, err, ErrNotApplied)
	require.Empty(t, emptied.Status().ClusterID, "it founds no second cluster")

	down.start()
	emptied.awaitReady()
	require.Equal(t, "1", emptied.do("get k"))
	require.Equal(t, []string{"n1", "n2", "n3"}, memberNames(emptied))
}

func TestAnEmptiedFounderRejoinsInsteadOfFoundingAgain(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	founder := c.nodes[0]
	for range 2 {
		n := c.add()
		n.cfg.Join = founder.address
		n.start()
		n.awaitReady()
	}
	founder.do("incr k")
	founder.stop()
	founder.cfg.Dir = t.TempDir()
	founder.start()
	founder.awaitReady()
	require.Equal(t, "1", founder.do("get k"))
}

// A candidate asks for votes only about once a second, which is longer than an emptied node waits.
func TestAnEmptiedFounderHearsFromAClusterThatCanElectNoLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	founder, survivor := c.nodes[0], c.add()
	survivor.cfg.Join = founder.address
	survivor.start()
	survivor.awaitReady()
	for range 5 {
		founder.stop()
		eventually(t, "the survivor campaigns", func() bool { return survivor.raft.State() == raft.Candidate })
		founder.cfg.Dir = t.TempDir()
		founder.start()
		eventually(t, "the survivor calls", func() bool { return founder.formerPeer.Load() != nil || founder.Status().ClusterID != "" })
		require.Empty(t, founder.Status().ClusterID, "it founds no second cluster")
	}
}

func TestStrangersAreRefused(t *testing.T) {
	t.Parallel()
	ours, theirs := startCluster(t, 1), startCluster(t, 1)
	require.ErrorContains(t, theirs.nodes[0].join(ours.nodes[0].address), "different clusters")

	twin := ours.add()
	twin.cfg.ID, twin.cfg.Join = "n1", ours.nodes[0].address
	twin.start()
	require.ErrorContains(t, twin.join(twin.cfg.Join), "a member named n1 is running")

	require.ErrorContains(t, ours.nodes[0].admit(hello{From: "n7/x", MinVersion: 9, MaxVersion: 9}), "upgrade the older node")
}

func TestRestoreAndRecoverFoundANewCluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	_, others := c.roles()
	survivor := others[0]
	survivor.do("incr k")
	var backup bytes.Buffer
	require.NoError(t, survivor.Backup(&backup))
	survivor.do("incr k")
	c.requireSameState(c.nodes...)

	adjust := func(st *store.Store) error {
		st.SetString(0, "adjusted", "7", store.NoDeadline)
		return nil
	}
	require.ErrorIs(t, Recover(survivor.cfg.offline(), adjust), ErrDirInUse)
	restart := func() {
		for _, n := range c.nodes {
			if n != survivor {
				n.cfg.Dir = t.TempDir()
			}
		}
		c.start()
	}
	stop := func() {
		for _, n := range c.nodes {
			n.stop()
		}
	}

	stop()
	require.NoError(t, Recover(survivor.cfg.offline(), adjust))
	restart()
	require.Equal(t, "2", others[1].do("get k"))
	require.Equal(t, "7", others[1].do("get adjusted"))

	stop()
	require.ErrorIs(t, Restore(survivor.cfg.offline(), bytes.NewReader(backup.Bytes()), false, adjust), ErrDirNotEmpty)
	require.NoError(t, Restore(survivor.cfg.offline(), &backup, true, adjust))
	restart()
	require.Equal(t, "1", others[1].do("get k"))
	c.requireSameState(c.nodes...)
}

func (c Config) offline() Config { return Config{ID: c.ID, Dir: c.Dir, Logger: c.Logger} }
