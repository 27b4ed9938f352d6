package command

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/store"
)

func TestSubscriptionsAreReplicatedState(t *testing.T) {
	f := newFixture(t, Config{})
	assert.Equal(t, ":0", f.run("PUBLISH news unheard"))
	assert.Empty(t, f.messages())

	ids := []ConnectionID{{"n1", 1, 1}, {"n1", 2, 1}, {"n1", 2, 2}, {"n 2", 1, 1}}
	for _, id := range ids {
		f.node(SubscribeRequest(Client{ID: id}, ToChannel, "news", "news"))
	}
	f.node(SubscribeRequest(Client{ID: ids[0]}, ToPattern, "n*", "x*"))
	f.node(SubscribeRequest(Client{ID: ids[0]}, ToShardChannel, "news"))
	assert.Equal(t, []string{":5", ":1"}, f.pipeline(words("PUBLISH news a"), words("SPUBLISH news b")))
	assert.Equal(t, []string{"news a", "news b"}, f.messages())

	for _, step := range []struct{ request, receivers string }{
		{DropSubscribersRequest("n1", 2), ":3"},
		{UnsubscribeRequest(Client{ID: ids[1]}, ToChannel, "news"), ":2"},
		{DropConnectionRequest(ids[2]), ":1"},
		{RemoveNodeRequest("n 2"), ":0"},
	} {
		f.node(step.request)
		assert.Equal(t, step.receivers, f.run("PUBLISH news x"))
	}
	assert.Zero(t, f.store.MemoryBytes())
}

func TestNodeRecordsAndMaster(t *testing.T) {
	f := newFixture(t, Config{})
	records := []NodeRecord{{"n1", "10.0.0.1:6379", "1.0 dev"}, {"n2", "", "1.0"}}
	for _, record := range records {
		f.node(SetNodeRequest(record))
	}
	assert.Equal(t, "n1", f.node(SetMasterRequest("", "n1")))
	assert.Equal(t, "n1", f.node(SetMasterRequest("", "n2")), "the second proposal is stale")
	f.run("FLUSHALL")
	assert.Equal(t, "n1", f.node(GetSettingRequest(SettingMaster)))
	assert.ElementsMatch(t, records, Nodes(f.store))
	assert.Contains(t, f.run("set-master n1 n2"), "-ERR unknown command")

	assert.Empty(t, f.node(GetSettingRequest(SettingFormerMaster)))
	f.node(SetMasterRequest("n1", "n2"))
	assert.Equal(t, "10.0.0.1:6379", f.node(GetSettingRequest(SettingFormerMaster)))
	f.time.LeaseMs += formerMasterMs + 1
	assert.Empty(t, f.node(GetSettingRequest(SettingFormerMaster)))
}

func TestNotifications(t *testing.T) {
	f := newFixture(t, Config{})
	_, err := DecodeNodeReply(f.executor.Execute(SetNotificationsRequest("KQ"), f.now))
	assert.EqualError(t, err, string(errEventClass))
	f.node(SetNotificationsRequest("nEA"))
	assert.Equal(t, "AnE", f.node(GetSettingRequest(SettingNotifications)))
	f.node(SubscribeRequest(f.client, ToPattern, "*"))
	events := func() string { return strings.ReplaceAll(strings.Join(f.messages(), ", "), "__keyevent@0__:", "") }

	f.run("SET a 1 PX 5")
	assert.Equal(t, "new a, set a, expire a", events())
	f.pipeline(words("SET b 1 PX 5"), words("SET c 1 PX 5"))
	f.commit()
	f.time.LeaseMs += 6

	f.run("RPUSH a x")
	assert.Equal(t, "expired a, new a, rpush a", events())
	f.pipeline(words("LPOP a"), words("GET b"))
	assert.Equal(t, "lpop a, del a, expired b", events())
	f.pipeline(words("SADD from 1"), words("SORT from STORE to"), words("SORT from STORE to"))
	assert.Equal(t, "new from, sadd from, new to, sortstore to, sortstore to", events())
	f.run("INCRBYFLOAT c nonsense")
	f.executor.Sweep(f.now)
	assert.Equal(t, "expired c", events(), "an expiry that a failed command undid is announced once")
}

func TestQuarantine(t *testing.T) {
	const held, absent = fencingCounterPrefix + "{held}", fencingCounterPrefix + "{absent}"
	now := time.UnixMilli(testWallMs)
	restore := func(at time.Time) *fixture {
		f := newFixture(t, Config{})
		f.pipeline(words("SET k v"), words("SET "+held+" 41"))
		f.node(SubscribeRequest(f.client, ToChannel, "old"))
		f.commit()
		Quarantine(f.store, time.Minute, at)
		return f
	}
	token := func(f *fixture, key string) int64 {
		n, err := strconv.ParseInt(strings.TrimPrefix(f.do("EVAL", "return redis.call('incr',KEYS[1])", "1", key), ":"), 10, 64)
		require.NoError(t, err)
		return n
	}

	f := restore(now)
	f.time.LeaseMs += 60_000
	assert.Contains(t, f.run("DEL k"), "-ERR writes are refused for another 1ms")
	assert.Contains(t, f.do(lockArguments("EVAL", lockScript, "lock", "")...), "quarantine")
	assert.Equal(t, "$1 v", f.run("GET k"))
	assert.Zero(t, f.store.Len(store.Channels))
	assert.GreaterOrEqual(t, f.store.Revision(), uint64(now.UnixMicro()))

	f.time.LeaseMs++
	assert.Equal(t, "$16 "+strconv.FormatInt(now.UnixMicro(), 10), f.run("GET "+absent))
	assert.Equal(t, now.UnixMicro()+1, token(f, held))
	assert.Equal(t, now.UnixMicro()+1, token(f, absent))
	assert.Equal(t, now.UnixMicro()+2, token(f, absent))
	assert.Equal(t, int64(1), token(f, "ordinary"))

	again := restore(now.Add(time.Minute))
	again.time.LeaseMs += 60_001
	assert.Greater(t, token(again, held), token(f, held), "the same backup, restored later")
	assert.Greater(t, again.store.Revision(), f.store.Revision())

	before := token(f, absent)
	f.run("DEL " + absent)
	f.commit()
	Quarantine(f.store, 0, now.Add(-time.Hour))
	assert.Greater(t, token(f, absent), before, "a wall clock that went back")
}
