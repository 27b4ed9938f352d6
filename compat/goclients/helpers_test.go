package goclients

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

// throughEachRole runs each test through the leader and through a follower, on an empty store.
func throughEachRole(t *testing.T, tests map[string]func(t *testing.T, addr string)) {
	cluster := harness.StartCluster(t, 3)
	for role, node := range map[string]*harness.Node{"leader": cluster.Leader(), "follower": cluster.Follower()} {
		for name, test := range tests {
			t.Run(name+"/"+role, func(t *testing.T) {
				require.NoError(t, harness.Client(t, node.Addr).FlushAll(t.Context()).Err())
				test(t, node.Addr)
			})
		}
	}
}

// must returns a command's value, and ends the test if the command failed.
func must[V any](t *testing.T, command interface{ Result() (V, error) }) V {
	t.Helper()
	value, err := command.Result()
	require.NoError(t, err)
	return value
}

func closeLater[C redis.UniversalClient](t *testing.T, client C) C {
	t.Cleanup(func() { _ = client.Close() })
	return client
}
