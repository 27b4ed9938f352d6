package cluster

import (
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

func TestOnlyAFollowerThatNobodyWaitsForRests(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 5)
	leader, others := c.roles()
	// A transport of the test's own, so that no real answer moves its links.
	pacer := newTransport(leader.Node)
	term, index := leader.raft.CurrentTerm(), leader.raft.LastIndex()
	rests := func(id raft.ServerID, matched uint64) bool { return pacer.noteMatch(id, term, matched) != nil }

	require.False(t, rests(others[0].id, index))
	require.False(t, rests(others[1].id, index), "it completes the majority")
	require.True(t, rests(others[2].id, index))
	require.False(t, rests(others[1].id, index), "it answers again, and the one that rests cannot stand in for it")
	require.False(t, rests(others[3].id, index+1), "it is ahead of the majority")

	pacer.hurry()
	require.False(t, rests(others[2].id, index), "a message is on its way")
	select {
	case <-pacer.links[others[2].id].wake:
	case <-time.After(patience):
		t.Fatal("hurry did not end the rest")
	}
}
