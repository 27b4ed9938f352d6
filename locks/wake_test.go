package locks_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/command"
)

func TestASubscriberIsWokenOnlyIfItsObjectIsFree(t *testing.T) {
	r := newRig(t)
	holder, waiter := r.client(""), r.client("")
	holder.lock("held")
	holder.lock("{tag}")
	holder.lock("a{b}:c:1")
	holder.readLock("read")
	holder.writeLock("written")
	holder.setPermits("two", "2")
	holder.setPermits("none", "0")
	holder.setLatch("closed", "1")
	for channel, message := range map[string]string{
		"redisson_lock__channel:{free}":                   "0",
		"redisson_lock__channel:{free}:" + waiter.owner:   "0",
		"redisson_lock__channel:x{free}":                  "0",
		"redisson_rwlock:{free}":                          "1",
		"redisson_rwlock:{read}":                          "1",
		"redisson_sc:{two}":                               "2",
		"redisson_countdownlatch__channel__{open}":        "0",
		"redisson_lock__channel:{held}":                   "",
		"redisson_lock__channel:{held}:" + waiter.owner:   "",
		"redisson_lock__channel:{tag}":                    "",
		"redisson_lock__channel:a{b}:c:1":                 "",
		"redisson_lock__channel:a{b}:c:1:" + waiter.owner: "",
		"redisson_lock__channel:untagged":                 "",
		"redisson_rwlock:{written}":                       "",
		"redisson_sc:{none}":                              "",
		"redisson_sc:{unset}":                             "",
		"redisson_countdownlatch__channel__{closed}":      "",
		"news": "",
	} {
		var want []string
		if message != "" {
			want = []string{channel + " " + message}
		}
		for _, kind := range []command.SubscriptionKind{command.ToChannel, command.ToShardChannel} {
			r.send(command.SubscribeRequest(waiter.Client, kind, channel))
			assert.Equal(t, want, r.messages(), channel)
		}
		r.send(command.SubscribeRequest(waiter.Client, command.ToPattern, channel))
		assert.Empty(t, r.messages(), channel)
	}
}

func (c *client) breakLock(name string, token int64) (broken bool) {
	return c.do("LOCK", "BREAK", name, strconv.FormatInt(token, 10)).Int() == 1
}

func TestBreakFreesOnlyTheNamedGrantAndWakesItsWaiters(t *testing.T) {
	r := newRig(t)
	holder, waiter, operator := r.client(""), r.client(""), r.client("")
	holder.lock("l")
	earlier := operator.info("l").get("token").Int()
	holder.unlock("l")
	holder.lock("l")
	waiter.subscribe(lockChannel("l"))
	token := operator.info("l").get("token").Int()

	assert.False(t, operator.breakLock("l", earlier))
	assert.False(t, operator.breakLock("other", token))
	waiter.Admin = false
	assert.Contains(t, waiter.do("LOCK", "BREAK", "l", strconv.FormatInt(token, 10)).String(), "NOPERM")
	assert.Contains(t, waiter.do("EVAL", `return redis.call('lock', 'break', 'l', ARGV[1])`, "0", strconv.FormatInt(token, 10)).String(), "NOPERM")
	assert.Empty(t, r.messages())

	assert.True(t, operator.breakLock("l", token))
	assert.Equal(t, []string{lockChannel("l") + " 0"}, r.messages())
	assert.True(t, waiter.lock("l"))
	assert.False(t, operator.breakLock("l", token))
}

func TestBreakWakesTheFirstLiveWaiterOfAFairLock(t *testing.T) {
	r := newRig(t)
	holder, dead, first, second := r.client(""), r.client(""), r.client(""), r.client("")
	for _, c := range []*client{holder, dead, first, second} {
		c.fairLock("l")
	}
	second.subscribe(lockChannel("l") + ":" + second.owner)
	r.send(command.SubscribeRequest(first.Client, command.ToShardChannel, lockChannel("l")+":"+first.owner))
	require.True(t, holder.breakLock("l", holder.info("l").get("token").Int()))
	assert.Equal(t, []string{lockChannel("l") + ":" + first.owner + " 0"}, r.messages())
}

func TestBreakLeavesTheOtherHoldersOfAReadWriteLock(t *testing.T) {
	r := newRig(t)
	a, b := r.client(""), r.client("")
	require.True(t, a.writeLock("l"))
	require.True(t, a.readLock("l"))
	require.False(t, b.readLock("l"))
	b.subscribe("redisson_rwlock:{l}")

	require.True(t, b.breakLock("l", b.do("LOCK", "TOKEN", "l", a.owner+":write").Int()))
	assert.Equal(t, []string{"redisson_rwlock:{l} 1"}, r.messages())
	require.True(t, b.readLock("l"))
	require.True(t, b.breakLock("l", b.info("l").get("token").Int()))
	assert.Equal(t, []string{"mode", "read", b.owner, "1"}, b.do("HGETALL", "l").texts())
	require.True(t, b.breakLock("l", b.info("l").get("token").Int()))
	assert.Zero(t, b.do("EXISTS", "l").Int())
}
