package locks_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/store"
)

func TestRenewalAndReentryKeepAgeAndToken(t *testing.T) {
	r := newRig(t)
	a, b := r.client("orders"), r.client("")
	assert.True(t, a.info("l").isNull())
	require.True(t, a.lock("l"))
	token := a.do("LOCK", "TOKEN", "l", a.owner).String()
	r.pass(5000)
	require.True(t, a.lock("l"))
	r.pass(2000)
	a.eval(renewScript, []string{"l"}, leaseMs, a.owner)
	r.pass(300)
	require.False(t, b.lock("l"))
	b.subscribe(lockChannel("l"))

	for range 2 {
		info := b.info("l")
		assert.Equal(t, []string{"reentrant", "1", token, "7300", "29700", "300", "1"},
			info.pick("kind", "holders", "token", "held-ms", "ttl-ms", "renewed-ms", "waiters"))
		assert.Equal(t, []string{a.owner, "2", "orders", a.Addr},
			info.get("holder-list").items()[0].pick("id", "count", "client-name", "client-addr"))
		assert.Equal(t, []string{"waiters"}, info.get("estimates").texts())
		r.failOver()
	}
	assert.True(t, b.do("LOCK", "TOKEN", "l", b.owner).isNull())
	assert.Equal(t, token, b.eval(`return redis.call('lock', 'token', KEYS[1], ARGV[1])`, []string{"l"}, a.owner).String())
}

func TestTokensRiseWithEachGrantAcrossFailovers(t *testing.T) {
	r := newRig(t)
	a := r.client("")
	var last int64
	for range 4 {
		require.True(t, a.lock("l"))
		token := a.do("LOCK", "TOKEN", "l", a.owner).Int()
		assert.Greater(t, token, last)
		last = token
		a.unlock("l")
		r.failOver()
	}
}

func TestEachKindIsRecognised(t *testing.T) {
	r := newRig(t)
	a, b := r.client(""), r.client("")
	a.lock("reentrant")
	a.fairLock("fair")
	b.fairLock("fair")
	a.eval(fencedScript, []string{"fenced", "redisson_lock_token:{fenced}"}, leaseMs, a.owner)
	a.readLock("read")
	b.readLock("read")
	a.writeLock("write")
	a.setPermits("semaphore", "3")
	a.do("ZADD", "{semaphore}:timeout", "1", "permit")
	a.setLatch("latch", "2")
	a.do("SET", "set", "secret", "NX", "PX", "1000")
	a.do("SETNX", "setnx", "secret")
	a.eval(lockScript, []string{"plain owner"}, leaseMs, "worker")
	a.do("HSET", "imported", a.owner, "2")

	assert.Equal(t, map[string]string{
		"reentrant": "reentrant 1 0", "fair": "fair 1 1", "fenced": "fenced 1 0", "read": "read-write 2 0", "write": "read-write 1 0",
		"semaphore": "semaphore 1 0", "latch": "latch 0 0", "set": "set-nx 1 0", "setnx": "set-nx 1 0",
		"plain owner": "reentrant 1 0", "imported": "reentrant 1 0",
	}, a.list("kind holders waiters"))
	assert.Equal(t, []string{b.owner}, a.info("fair").get("queue").texts())
	assert.Equal(t, "3", a.info("semaphore").get("permits").String())
	assert.Equal(t, "2", a.info("latch").get("count").String())
}

// list follows LOCK LIST to its end, and returns the given fields of each lock;
// with no fields, why it needs attention.
func (c *client) list(fields string, options ...string) map[string]string {
	found := map[string]string{}
	for cursor := ""; cursor != "0"; {
		page := c.do(append([]string{"LOCK", "LIST", "CURSOR", "0" + cursor}, options...)...).items()
		require.Len(c.t, page, 2)
		cursor = page[0].String()
		for _, row := range page[1].items() {
			name := row.get("name").String()
			require.NotContains(c.t, found, name)
			found[name] = strings.Join(row.pick(strings.Fields(fields)...), " ")
			if fields == "" {
				found[name] = strings.Join(row.get("attention").texts(), " ")
			}
		}
	}
	return found
}

func TestOtherDataIsNotTakenForLocks(t *testing.T) {
	r := newRig(t)
	a := r.client("")
	const count = `local n = redis.call('hincrby', KEYS[1], ARGV[1], 1) redis.call('expire', KEYS[1], 9) return n`
	a.do("SET", "cached", "v", "PX", "1000")
	a.do("HSET", "map", "user:1", "1")
	a.do("HSET", "wide", "title", "x", a.owner, "1")
	a.eval(count, []string{"visits"}, "home")
	a.do("SET", "page", strings.Repeat("x", 1000), "NX")
	a.do("SET", "limit", "0", "NX", "EX", "9")
	a.do("INCR", "limit")
	a.do("SET", "redisson__execute_task_once_latch:{cache}", "1", "NX", "EX", "5")
	a.eval(count, []string{"by user"}, "user:1")
	a.eval(count, []string{"by user"}, "user:2")
	assert.Empty(t, a.list("kind"))
	r.pass(10_000)
	assert.Empty(t, a.do("LOCK", "HISTORY", "ONLY", "ABNORMAL").items())
}

func TestASetValueIsNeverShown(t *testing.T) {
	r := newRig(t)
	a := r.client("")
	a.subscribe("__lockserver__:locks")
	a.do("SET", "l", "s3cr3t", "NX", "PX", "1000")
	id := a.info("l").get("holder-list").items()[0].get("id").String()
	assert.Regexp(t, `^#[0-9a-f]{8}$`, id)
	assert.Equal(t, a.info("l").get("token").String(), a.do("LOCK", "TOKEN", "l", "s3cr3t").String())
	assert.True(t, a.do("LOCK", "TOKEN", "l", id).isNull())
	shown := string(a.info("l").Raw) + string(a.do("LOCK", "LIST").Raw)
	r.pass(2000)
	shown += string(a.do("LOCK", "HISTORY").Raw) + strings.Join(r.messages(), "")
	assert.NotContains(t, shown, "s3cr3t")
	assert.Equal(t, 5, strings.Count(shown, id))
}

func TestAttention(t *testing.T) {
	r := newRig(t)
	a, b := r.client(""), r.client("")
	a.do("SET", "runaway", "v", "NX", "PX", "900000")
	r.pass(60_001)
	a.lock("fine")
	a.do("SETNX", "forever", "v")
	require.True(t, a.fairLock("fair"))
	require.False(t, b.fairLock("fair"))
	a.unlock("fair")
	a.setPermits("semaphore", "1")
	b.subscribe("redisson_sc:{semaphore}")
	assert.Equal(t, map[string]string{
		"runaway": "held-long", "forever": "no-lease", "fair": "free-yet-queued", "semaphore": "free-yet-queued",
	}, a.list("", "ONLY", "ATTENTION"))
}

func TestListIsPagedFilteredAndBounded(t *testing.T) {
	r := newRig(t)
	a := r.client("")
	for i := range 12_000 {
		r.store.SetString(0, "cache"+strconv.Itoa(i), "v", store.NoDeadline)
	}
	for i := range 30 {
		a.do("SETNX", "lock"+strconv.Itoa(i), "v")
	}
	first := a.do("LOCK", "LIST", "COUNT", "1000000").items()
	assert.NotEqual(t, "0", first[0].String(), "one call must not examine every key")
	assert.Len(t, a.do("LOCK", "LIST", "COUNT", "2").items()[1].items(), 2)
	assert.Len(t, a.list("kind", "COUNT", "7"), 30)
	assert.Equal(t, []string{"lock17", "lock27"}, slices.Sorted(maps.Keys(a.list("kind", "MATCH", "lock?7"))))
	a.Database = 1
	assert.Empty(t, a.list("kind"))
}

func TestStats(t *testing.T) {
	r := newRig(t)
	a, b := r.client(""), r.client("")
	a.lock("hot")
	require.False(t, b.lock("hot"))
	b.subscribe(lockChannel("hot"))
	b.subscribe("news")
	r.pass(4000)
	require.False(t, b.lock("hot"))
	r.pass(3000)
	a.unlock("hot")
	require.True(t, b.lock("hot"))
	assert.Equal(t, "7000", b.do("LOCK", "HISTORY", "hot").items()[0].get("waited-ms").String())

	a.Database, b.Database = 3, 3
	a.do("SET", "polled", "a", "NX", "PX", "9000")
	b.do("SET", "polled", "b", "NX", "PX", "9000")
	r.pass(9001)
	b.do("SET", "polled", "b", "NX", "PX", "9000")
	assert.Equal(t, "0", b.do("LOCK", "HISTORY", "polled").items()[0].get("waited-ms").String(), "it had given up")

	stats := a.do("LOCK", "STATS")
	assert.Equal(t, []string{"2", "1", "4"}, stats.pick("held", "waiters", "grants"))
	assert.Equal(t, []string{"0", "3"}, stats.get("databases").texts())
	assert.Equal(t, []string{"1", "1", "0", "0"}, stats.get("ends").pick("released", "expired", "broken", "deleted"))
	bucket := slices.Index(stats.get("buckets-ms").texts(), "10000")
	assert.Equal(t, []string{"1", "1"}, []string{stats.get("hold-counts").texts()[bucket], stats.get("wait-counts").texts()[bucket]})
	assert.Equal(t, "100000", stats.get("long-hold-ms").String())
	assert.Equal(t, r.executor.Locks().Figures(), r.standby.Locks().Figures())
}

func TestTheMostContendedLockComesFirstAndFades(t *testing.T) {
	r := newRig(t)
	a := r.client("")
	for i := range 100 {
		a.do("SETNX", "hot", "v")
		a.do("SETNX", "mild"+strconv.Itoa(i%50), "v")
	}
	assert.Equal(t, "hot", a.do("LOCK", "STATS").get("contended").items()[0].get("name").String())
	r.pass(10 * 60_000)
	assert.Empty(t, a.do("LOCK", "STATS").get("contended").items())
}
