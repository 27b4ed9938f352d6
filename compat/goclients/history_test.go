package goclients

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

func TestALeaseOverrunShowsInTheHistory(t *testing.T) {
	throughEachRole(t, map[string]func(*testing.T, string){"redsync": func(t *testing.T, addr string) {
		ctx, name := t.Context(), "order through "+addr
		client := harness.Client(t, addr)
		locks := newRedsync(client)
		slow := locks.NewMutex(name, redsync.WithExpiry(longLease))
		next := locks.NewMutex(name, redsync.WithExpiry(longLease), redsync.WithTries(3000), redsync.WithRetryDelay(20*time.Millisecond))
		require.NoError(t, slow.Lock())
		slowToken := must(t, client.Do(ctx, "LOCK", "TOKEN", name, slow.Value()))
		// Redsync ties its timeouts to the lease, so a short one is set from outside.
		must(t, client.PExpire(ctx, name, 50*time.Millisecond))

		require.NoError(t, next.Lock())
		nextToken := must(t, client.Do(ctx, "LOCK", "TOKEN", name, next.Value()))
		require.Greater(t, nextToken, slowToken)
		released, _ := slow.Unlock()
		require.False(t, released)
		released, _ = next.Unlock()
		require.True(t, released)

		events, err := client.Do(ctx, "LOCK", "HISTORY", name).Slice()
		require.NoError(t, err)
		want := []map[any]any{
			{"event": "ended", "cause": "released", "token": nextToken},
			{"event": "granted", "token": nextToken},
			{"event": "ended", "cause": "expired", "token": slowToken},
			{"event": "granted", "token": slowToken},
		}
		require.Len(t, events, len(want))
		for i, event := range events {
			require.Subset(t, event, want[i])
		}
		require.NotContains(t, fmt.Sprint(events), slow.Value(), "a holder's value is its secret")
	}})
}
