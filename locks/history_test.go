package locks_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/locks"
	"github.com/lockserver/lockserver/raftfsm"
)

func TestWhyAGrantEnded(t *testing.T) {
	hash := func(c *client) { c.lock("l") }
	text := func(c *client) { c.do("SET", "l", "secret", "NX", "PX", leaseMs) }
	for name, test := range map[string]struct {
		take  func(holder *client)
		end   func(holder, other *client)
		cause string
	}{
		"unlock":       {hash, func(h, _ *client) { h.unlock("l") }, "released"},
		"sweep":        {hash, func(h, _ *client) { h.pass(30_001) }, "expired"},
		"due":          {hash, func(h, _ *client) { h.nowMs += 30_001 }, "expired"},
		"DEL":          {hash, func(h, _ *client) { h.do("DEL", "l") }, "deleted"},
		"HDEL":         {hash, func(h, o *client) { o.do("HDEL", "l", h.owner) }, "deleted"},
		"force unlock": {hash, func(h, _ *client) { h.eval(forceUnlockScript, []string{"l", lockChannel("l")}, "0") }, "deleted"},
		"FLUSHALL":     {hash, func(_, o *client) { o.do("FLUSHALL") }, "deleted"},
		"SET over it":  {hash, func(_, o *client) { o.do("SET", "l", "v") }, "deleted"},
		"RENAME onto":  {hash, func(_, o *client) { o.do("SET", "k", "v"); o.do("RENAME", "k", "l") }, "deleted"},
		"break":        {hash, func(_, o *client) { o.do("LOCK", "BREAK", "l", o.info("l").get("token").String()) }, "broken"},

		"compare and delete": {text, func(_, o *client) { o.eval(compareAndDelete, []string{"l"}, "secret") }, "released"},
		"own DEL":            {text, func(h, _ *client) { h.do("DEL", "l") }, "released"},
		"DEL in MULTI":       {text, func(_, o *client) { o.transaction([]string{"DEL", "l"}) }, "released"},
		"another's DEL":      {text, func(_, o *client) { o.do("DEL", "l") }, "deleted"},
		"another's SET":      {text, func(_, o *client) { o.do("SET", "l", "mine") }, "deleted"},
		"renewed by SET":     {text, func(h, _ *client) { h.do("SET", "l", "secret", "XX", "PX", "5"); h.pass(6) }, "expired"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			holder, other := r.client(""), r.client("")
			test.take(holder)
			test.end(holder, other)
			assert.Equal(t, []string{"granted", test.cause}, other.causes("l"))
			assert.True(t, other.info("l").isNull())
			assert.Equal(t, "0", other.do("LOCK", "STATS").get("held").String())
		})
	}
}

func (c *client) transaction(commands ...[]string) {
	var request command.Request
	request.SetClient(c.Client)
	request.BeginTransaction(nil)
	for _, args := range commands {
		request.Add(args)
	}
	c.send(request.String())
}

func TestAReaderThatLapsedIsReportedAsExpired(t *testing.T) {
	r := newRig(t)
	dead, alive := r.client(""), r.client("")
	dead.readLock("l")
	r.pass(20_000)
	alive.readLock("l")
	r.pass(20_000)
	alive.unlock("l")
	assert.Equal(t, []string{"granted", "granted", "expired", "released"}, alive.causes("l"))
}

func TestAnOverrunSurvivesFailoverRestartAndABusyLock(t *testing.T) {
	r := newRig(t)
	slow, next := r.client("slow"), r.client("next")
	slow.lock("l")
	r.pass(10_000)
	slow.eval(renewScript, []string{"l"}, leaseMs, slow.owner)
	r.nowMs += 30_500
	require.True(t, next.lock("l"))
	r.failOver()
	assert.Equal(t, []string{"granted", "expired", "granted"}, next.causes("l"))

	for range 2100 {
		next.do("SETNX", "busy", "v")
		next.do("DEL", "busy")
	}
	var file bytes.Buffer
	require.NoError(t, raftfsm.WriteSnapshot(&file, r.store, raftfsm.Position{}))
	restored, _, err := raftfsm.ReadSnapshot(&file)
	require.NoError(t, err)
	r.store.Replace(restored)

	events := next.do("LOCK", "HISTORY", "l").items()
	require.Len(t, events, 1)
	assert.Equal(t, []string{"expired", slow.owner, "slow", slow.Addr, "40500", "30500", strconv.Itoa(wallOffsetMs + 41_500)},
		events[0].pick("cause", "holder", "client-name", "client-addr", "held-ms", "renewed-ms", "time-ms"))
	assert.Len(t, next.do("LOCK", "HISTORY", "COUNT", "3").items(), 3)
	assert.Len(t, next.do("LOCK", "HISTORY", "COUNT", "99999").items(), 4097)
	assert.Len(t, next.do("LOCK", "HISTORY", "ONLY", "ABNORMAL").items(), 1)
}

func TestAnUndoneScriptLeavesNoTrace(t *testing.T) {
	r := newRig(t)
	a := r.client("")
	a.lock("held")
	const passesALimit = `redis.call('del', 'held') redis.call('setnx', 'new', 'v') for i = 1, 40 do redis.call('set', 'big', ARGV[1]) end`
	refusal := a.do("EVAL", passesALimit, "0", strings.Repeat("x", 1<<20))
	require.Equal(t, byte('-'), byte(refusal.Type))
	assert.Len(t, a.do("LOCK", "HISTORY").items(), 1)
	assert.Equal(t, map[string]string{"held": "1"}, a.list("holders"))
}

func TestEventsChannel(t *testing.T) {
	r := newRig(t)
	a := r.client("orders")
	a.lock("unheard")
	a.unlock("unheard")
	a.subscribe(locks.EventsChannel)
	a.lock("\xff\n")
	r.pass(30_001)

	var events []locks.Event
	for _, message := range r.messages() {
		events = append(events, locks.Event{})
		require.NoError(t, json.Unmarshal([]byte(strings.TrimPrefix(message, locks.EventsChannel)), &events[len(events)-1]))
	}
	require.Len(t, events, 2)
	assert.Equal(t, "granted", events[0].Event)
	assert.Equal(t, locks.Event{
		Event: "ended", Cause: "expired", Name: "\ufffd\n", NameHex: "ff0a", Kind: "reentrant", Holder: a.owner,
		ClientName: "orders", ClientAddr: a.Addr, Token: events[0].Token, TimeMs: wallOffsetMs + 31_001, HeldMs: 30_001, RenewedMs: 30_001,
	}, events[1])
}

func TestLossesAreLoggedWithinALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		a := r.client("orders")
		losses := r.standby.Locks().Losses()
		losses.IgnoreBefore(time.UnixMilli(wallOffsetMs + 60_000))
		var output bytes.Buffer
		ctx, stop := context.WithCancel(t.Context())
		go losses.Log(ctx, slog.New(slog.NewTextHandler(&output, nil)))

		a.lock("replayed")
		r.pass(30_001)
		a.lock("released")
		a.unlock("released")
		for i := range 25 {
			a.lock("lost\n" + strconv.Itoa(i))
		}
		r.pass(30_001)
		time.Sleep(1500 * time.Millisecond)
		stop()
		synctest.Wait()

		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		require.Len(t, lines, 11)
		assert.Regexp(t, `cause=expired name="lost\\n0" .*holder=`+a.owner+` client_addr=`+a.Addr+` client_name=orders .*renewed_ms_ago=30001`, lines[0])
		assert.Contains(t, lines[10], "count=15")
	})
}
