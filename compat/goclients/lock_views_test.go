package goclients

import (
	"testing"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

// lockHistory lists a lock's events, oldest first: "granted", or the cause of an end.
func lockHistory(t *testing.T, client *redis.Client, name string) (events []string) {
	t.Helper()
	for _, item := range must(t, client.Do(t.Context(), "LOCK", "HISTORY", name)).([]any) {
		cause, ended := item.(map[any]any)["cause"].(string)
		if !ended {
			cause = "granted"
		}
		events = append([]string{cause}, events...)
	}
	return events
}

func TestRedsyncLocksAreSeenThroughFailoverAndRestart(t *testing.T) {
	cluster := harness.StartCluster(t, 3)
	leader := cluster.Leader()
	client := harness.Client(t, cluster.Follower().Addr)
	mutex := func() *redsync.Mutex {
		return newRedsync(client).NewMutex("order", redsync.WithExpiry(longLease), redsync.WithTries(1000))
	}
	token := func(m *redsync.Mutex) int64 {
		return must(t, client.Do(t.Context(), "LOCK", "TOKEN", "order", m.Value())).(int64)
	}

	slow, stuck, last := mutex(), mutex(), mutex()
	require.NoError(t, slow.Lock())
	slowToken := token(slow)
	must(t, client.PExpire(t.Context(), "order", 50*time.Millisecond))
	require.NoError(t, stuck.Lock(), "once the first lease is overrun")
	stuckToken := token(stuck)
	require.Greater(t, stuckToken, slowToken)

	leader.Kill()
	cluster.Leader()
	require.Equal(t, stuckToken, token(stuck))
	require.EqualValues(t, 0, must(t, client.Do(t.Context(), "LOCK", "BREAK", "order", slowToken)))
	require.EqualValues(t, 1, must(t, client.Do(t.Context(), "LOCK", "BREAK", "order", stuckToken)))
	require.NoError(t, last.TryLock())
	require.Greater(t, token(last), stuckToken)
	_, err := last.Unlock()
	require.NoError(t, err)

	cluster.Kill()
	cluster.Start()
	require.Equal(t, []string{"granted", "expired", "granted", "broken", "granted", "released"},
		lockHistory(t, harness.Client(t, cluster.Leader().Addr), "order"))
}
