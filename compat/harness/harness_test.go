package harness_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

func TestRedisKeepsItsDataOverARestart(t *testing.T) {
	harness.Need(t, "redis-server")
	server := harness.StartRedis(t, harness.DurableRedis...)
	require.NoError(t, harness.Client(t, server.Addr).Set(t.Context(), "k", "v", 0).Err())
	before := server.PID()
	server.Restart()
	require.NotEqual(t, before, server.PID())
	require.Equal(t, "v", harness.Client(t, server.Addr).Get(t.Context(), "k").Val())
	server.Terminate()
	require.False(t, server.Running())
}

func TestRunKeepsDirectoriesOnlyAfterAFailure(t *testing.T) {
	var dir string
	require.NoError(t, harness.Run(func(h harness.T) { dir = harness.TempDir(h) }))
	require.NoDirExists(t, dir)

	err := harness.Run(func(h harness.T) {
		dir = harness.TempDir(h)
		h.Fatalf("stop at %d", 3)
		t.Error("Fatalf returned")
	})
	require.EqualError(t, err, "stop at 3")
	require.NoError(t, os.Remove(dir))
}
