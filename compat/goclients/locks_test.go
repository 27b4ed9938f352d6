package goclients

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lockserver/lockserver/compat/harness"
)

// longLease outlasts any test. Redsync gives each attempt a twentieth of the lease.
const longLease = 10 * time.Minute

func newRedsync(clients ...*redis.Client) *redsync.Redsync {
	var pools []redsyncredis.Pool
	for _, client := range clients {
		pools = append(pools, goredis.NewPool(client))
	}
	return redsync.New(pools...)
}

func TestLockLibraries(t *testing.T) {
	throughEachRole(t, map[string]func(*testing.T, string){
		"redsync":           useRedsync,
		"redsync sells out": sellWithRedsync,
		"redislock":         useRedislock,
	})
}

func useRedsync(t *testing.T, addr string) {
	client := harness.Client(t, addr)
	locks := newRedsync(client)
	holder := locks.NewMutex("order", redsync.WithExpiry(longLease))
	rival := locks.NewMutex("order", redsync.WithExpiry(longLease))
	require.NoError(t, holder.Lock())
	var taken *redsync.ErrTaken
	require.ErrorAs(t, rival.TryLock(), &taken)
	released, _ := rival.Unlock()
	require.False(t, released, "only the holder unlocks")

	must(t, client.PExpire(t.Context(), "order", longLease/2))
	extended, err := holder.Extend()
	require.NoError(t, err)
	require.True(t, extended)
	require.Greater(t, must(t, client.PTTL(t.Context(), "order")), longLease/2)

	released, err = holder.Unlock()
	require.NoError(t, err)
	require.True(t, released)
	require.NoError(t, rival.TryLock())
}

func sellWithRedsync(t *testing.T, addr string) {
	locks := newRedsync(harness.Client(t, addr))
	sellOut(t, func(ctx context.Context) (func() error, error) {
		mutex := locks.NewMutex("stock", redsync.WithExpiry(longLease), redsync.WithTries(1<<30), redsync.WithRetryDelay(time.Millisecond))
		return func() error { _, err := mutex.Unlock(); return err }, mutex.LockContext(ctx)
	})
}

// sellOut has ten buyers read, check and write a stock that only the lock guards.
func sellOut(t *testing.T, lock func(context.Context) (unlock func() error, err error)) {
	const bottles = 100
	var stock, orders, inside atomic.Int64
	stock.Store(bottles)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for range 10 {
		group.Go(func() error {
			for left := int64(1); left > 0; {
				unlock, err := lock(ctx)
				if err != nil {
					return err
				}
				if inside.Add(1) != 1 {
					return errors.New("two holders at once")
				}
				if left = stock.Load(); left > 0 {
					time.Sleep(time.Millisecond) // leaves room for a second holder to show
					stock.Store(left - 1)
					orders.Add(1)
				}
				inside.Add(-1)
				if err := unlock(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, bottles, orders.Load())
}

func useRedislock(t *testing.T, addr string) {
	ctx, locks := t.Context(), redislock.New(harness.Client(t, addr))
	lock, err := locks.Obtain(ctx, "order", longLease/2, &redislock.Options{Metadata: "job 7"})
	require.NoError(t, err)
	_, err = locks.Obtain(ctx, "order", longLease, nil)
	require.ErrorIs(t, err, redislock.ErrNotObtained)
	require.NoError(t, lock.Refresh(ctx, longLease, nil))
	left, err := lock.TTL(ctx)
	require.NoError(t, err)
	require.Greater(t, left, longLease/2)
	require.NoError(t, lock.Release(ctx))
	require.ErrorIs(t, lock.Release(ctx), redislock.ErrLockNotHeld)

	sellOut(t, func(ctx context.Context) (func() error, error) {
		lock, err := locks.Obtain(ctx, "stock", longLease, &redislock.Options{RetryStrategy: redislock.LinearBackoff(time.Millisecond)})
		return func() error { return lock.Release(ctx) }, err
	})
}

// Three addresses of one cluster are one store, so only one of RedLock's three SET NX can succeed.
func TestRedLockOnOneCluster(t *testing.T) {
	cluster := harness.StartCluster(t, 3)
	var sameDatabase, ownDatabase []*redis.Client
	for i, addr := range cluster.Addrs() {
		sameDatabase = append(sameDatabase, harness.Client(t, addr))
		ownDatabase = append(ownDatabase, closeLater(t, redis.NewClient(&redis.Options{Addr: addr, DB: i})))
	}
	mutex := newRedsync(sameDatabase...).NewMutex("order", redsync.WithExpiry(longLease))
	for range 20 {
		var taken *redsync.ErrTaken
		require.ErrorAs(t, mutex.TryLock(), &taken)
		require.Len(t, taken.Nodes, 2)
	}

	for remedy, clients := range map[string][]*redis.Client{"one plain lock": sameDatabase[:1], "a database for each member": ownDatabase} {
		locks := newRedsync(clients...)
		require.NoError(t, locks.NewMutex(remedy, redsync.WithExpiry(longLease)).TryLock(), remedy)
		require.Error(t, locks.NewMutex(remedy, redsync.WithExpiry(longLease)).TryLock(), remedy)
	}
}
