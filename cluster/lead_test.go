package cluster

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARequestThatIsNotAwaitedCommitsWithNoOtherToCarryIt(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, others := c.roles()
	// These leave the store empty, so no tick of the lease clock commits them.
	require.Equal(t, "0", leader.do("get unawaited"))
	require.Equal(t, "0", others[0].do("get unawaited"))
	for i, n := range c.nodes {
		require.Equal(t, strconv.Itoa(i+1), n.do("incr unawaited"))
	}
	c.requireSameState(c.nodes...)
}
