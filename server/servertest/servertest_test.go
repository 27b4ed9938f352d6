package servertest_test

import (
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/lockserver/lockserver/server"
	"github.com/lockserver/lockserver/server/servertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func do(n *servertest.Node, command string, args ...any) (string, error) {
	conn, err := redis.Dial("tcp", n.Addr(), redis.DialReadTimeout(time.Minute))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return redis.String(conn.Do(command, args...))
}

func mustDo(t *testing.T, n *servertest.Node, command string, args ...any) string {
	t.Helper()
	reply, err := do(n, command, args...)
	require.NoError(t, err)
	return reply
}

func TestOneNodeKeepsItsAddressAndLocksThroughARestart(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, func(c *server.Config) { c.Version = "from-the-option" })
	assert.Contains(t, mustDo(t, node, "INFO"), "from-the-option")
	mustDo(t, node, "SET", "lock", "me", "NX", "PX", 600_000)

	node.Stop()
	_, err := do(node, "PING")
	require.ErrorContains(t, err, "refused")

	node.Restart()
	assert.Equal(t, "me", mustDo(t, node, "GET", "lock"))
}

func TestClusterOutlivesItsLeaderAndAFullStop(t *testing.T) {
	t.Parallel()
	cluster := servertest.StartCluster(t, 3)
	assert.Len(t, cluster.Addrs(), 3)
	mustDo(t, cluster.Follower(), "SET", "lock", "me", "NX", "PX", 600_000)

	cluster.Leader().Kill()
	assert.Contains(t, mustDo(t, cluster.Leader(), "INFO", "raft"), "raft_role:leader")

	for _, node := range cluster.Nodes {
		node.Kill()
	}
	for _, node := range cluster.Nodes {
		node.Restart()
	}
	for _, node := range cluster.Nodes {
		assert.Equal(t, "me", mustDo(t, node, "GET", "lock"))
	}
}

func TestAPartitionedLeaderGrantsNothing(t *testing.T) {
	t.Parallel()
	cluster := servertest.StartCluster(t, 3)
	old := cluster.Leader()
	cluster.Partition(old)
	require.NotSame(t, old, cluster.Leader())
	mustDo(t, cluster.Leader(), "SET", "lock", "majority", "NX")
	_, err := do(old, "SET", "lock", "minority", "NX")
	require.Error(t, err)
	require.NotErrorIs(t, err, redis.ErrNil, "the old leader saw a write from the other side")

	cluster.Heal()
	assert.Equal(t, "majority", mustDo(t, old, "GET", "lock"))
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		servertest.Start(b).Kill()
	}
}
