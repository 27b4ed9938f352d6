package command

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/luaengine"
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func TestLeaseEndsOnlyOnceTheClockIsPastIt(t *testing.T) {
	f := newFixture(t, Config{})
	f.run("SET lock me PX 100")
	f.run("SET at me PXAT " + strconv.Itoa(testWallMs+100))
	f.time.WallOffsetMs += 3_600_000 // a step of the wall clock moves neither
	f.time.LeaseMs += 100
	assert.Equal(t, []string{":0", ":0"}, f.pipeline(words("PTTL lock"), words("PTTL at")))
	f.time.LeaseMs++
	assert.Equal(t, ":0", f.run("EXISTS lock at"))
}

func TestClockIsReadOnceForEachStep(t *testing.T) {
	f := newFixture(t, Config{})
	readings := 0
	now := func() store.Time { readings++; return f.time }
	f.executor.Execute(NewRequest(f.client, []string{"EVAL", "redis.call('time') redis.call('pttl','k')", "0"}), now)
	assert.Equal(t, 1, readings)

	var r Request
	r.SetClient(f.client)
	r.BeginTransaction(nil)
	r.Add(words("GET a"))
	r.Add(words("GET b"))
	f.executor.Execute(r.String(), now)
	assert.Equal(t, 2, readings)
}

func TestPipelineStopsOnceItIsLarge(t *testing.T) {
	f := newFixture(t, Config{})
	reply, _ := f.execute(NewRequest(f.client, []string{"SET", "a", strings.Repeat("x", pipelineBytes)}, words("SET b 1")))
	assert.Equal(t, Ran, reply.Outcome)
	assert.Equal(t, 1, reply.Count)
	assert.Equal(t, ":0", f.run("EXISTS b"))
}

func TestBlockingPopReportsThatItWouldBlock(t *testing.T) {
	f := newFixture(t, Config{})
	for _, line := range []string{
		"BLPOP a b 1.5", "BRPOP a b 1.5", "BLMOVE a b LEFT RIGHT 1.5", "BRPOPLPUSH a b 1.5", "BLMPOP 1.5 2 a b LEFT",
		"BZPOPMIN a b 1.5", "BZPOPMAX a b 1.5", "BZMPOP 1.5 2 a b MIN",
	} {
		reply, lines := f.execute(NewRequest(f.client, words(line), words("SET after 1")))
		assert.Equal(t, WouldBlock, reply.Outcome, line)
		assert.Equal(t, 1500*time.Millisecond, reply.Timeout, line)
		assert.Empty(t, lines, line)
		assert.Equal(t, []string{"a", "b"}, Lookup(words(line)[0]).KeysOf(words(line)), line)
	}
	_, lines := f.exec(nil, words("BLPOP a 0"), words("BRPOPLPUSH a b 0"))
	assert.Equal(t, []string{"*-1", "$-1"}, lines)
	assert.Zero(t, f.store.OpenChanges())
	assert.Equal(t, "$-1", f.do("EVAL", "return redis.call('blpop','a',0)", "0"))
}

func TestWatch(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*fixture)
		want      Outcome
	}{
		"untouched":           {func(f *fixture) { f.run("SET other 1") }, Ran},
		"failed write":        {func(f *fixture) { f.run("INCR k") }, Ran},
		"written":             {func(f *fixture) { f.run("SET k v") }, Aborted},
		"expired":             {func(f *fixture) { f.time.LeaseMs += 101 }, Aborted},
		"flushed":             {func(f *fixture) { f.run("FLUSHALL") }, Aborted},
		"created and deleted": {func(f *fixture) { f.run("SET absent 1"); f.run("DEL absent") }, Aborted},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Config{})
			f.run("SET k v PX 100")
			f.run("SET absent v PX 1")
			f.time.LeaseMs += 2
			watching, _ := f.execute(NewRequest(f.client, words("WATCH k absent"), words("SET k late")))
			require.Equal(t, Watching, watching.Outcome)
			require.Equal(t, 1, watching.Count)
			c.meanwhile(f)
			reply, _ := f.exec([]Watch{{0, "k", watching.Revision}, {0, "absent", watching.Revision}}, words("SET done 1"))
			assert.Equal(t, c.want, reply.Outcome)
			assert.Equal(t, c.want == Ran, f.run("EXISTS done") == ":1")
		})
	}
}

func TestSelectOutlastsExecButNotAScript(t *testing.T) {
	f := newFixture(t, Config{})
	reply, lines := f.exec(nil, words("SELECT 3"), []string{"EVAL", "redis.call('select',5) redis.call('set','k',5)", "0"}, words("GET k"))
	assert.Equal(t, 3, reply.Database)
	assert.Equal(t, []string{"+OK", "$-1", "$-1"}, lines)
	assert.Equal(t, "5", f.store.Peek(5, "k").Text())
}

func TestPanicUndoesItsOwnStepOnly(t *testing.T) {
	spec := Lookup("strlen")
	original := spec.run
	t.Cleanup(func() { spec.run = original })
	spec.run = func(x *Executor, _ []string) (resp.Value, error) {
		x.store.SetString(x.db, "lost", "", store.NoDeadline)
		panic("planted")
	}
	f := newFixture(t, Config{})
	failed := "-" + string(errPanic)
	assert.Equal(t, []string{":1", failed, failed, ":2"}, f.pipeline(
		words("INCR n"),
		words("STRLEN k"),
		[]string{"EVAL", "redis.call('incr','n') pcall(redis.call,'strlen','k') return 1", "0"},
		words("INCR n")))
	reply, lines := f.exec(nil, words("SELECT 2"), words("INCR n"), words("STRLEN k"))
	assert.Equal(t, Reply{Outcome: Refused, Count: 1}, Reply{Outcome: reply.Outcome, Count: reply.Count, Database: reply.Database})
	assert.Equal(t, []string{failed}, lines)
	assert.Equal(t, 1, f.store.UserKeys())
}

func TestAdminCommandsNeedTheRight(t *testing.T) {
	f := newFixture(t, Config{})
	f.run("SET k v")
	f.client.Admin, f.client.User = false, "app"
	for _, line := range []string{"FLUSHALL", "FLUSHDB", "SWAPDB 0 1", "SCRIPT FLUSH"} {
		assert.Contains(t, f.run(line), "-NOPERM User app has no permissions", line)
	}
	assert.Contains(t, f.do("EVAL", "return redis.call('flushall')", "0"), "-NOPERM")
	_, lines := f.exec(nil, words("FLUSHALL"))
	assert.Contains(t, lines[0], "-NOPERM")
	assert.Equal(t, ":1", f.run("DEL k"))
}

func TestOnlyALoneDeletionOfAnUnlockLatchIsNotAwaited(t *testing.T) {
	const deletion = "DEL redisson_unlock_latch:{stock}:1"
	f := newFixture(t, Config{})
	for _, others := range [][][]string{
		{words("DEL stock")},
		{words(deletion + " stock")},
		{words("GET redisson_unlock_latch:{stock}:1")},
		{words("GET stock"), words(deletion)},
		{words(deletion), words("GET stock")},
	} {
		f.run(deletion)
		assert.False(t, f.executor.Awaited())
		f.pipeline(others...)
		assert.True(t, f.executor.Awaited(), others)
	}
	f.run(deletion)
	f.exec(nil, words(deletion))
	assert.True(t, f.executor.Awaited(), "a transaction")
}

func TestRequestBufferIsReused(t *testing.T) {
	f := newFixture(t, Config{})
	f.client.Database, f.client.Protocol = 9, resp.RESP3
	var r Request
	r.SetClient(f.client)
	for _, size := range []int{1, 2 * maxKeptBufferBytes, 1} {
		r.Begin()
		r.Add([]string{"GET", strings.Repeat("k", size)})
		reply, lines := f.execute(r.String())
		assert.Equal(t, 9, reply.Database)
		assert.Equal(t, []string{"_"}, lines)
	}
}

func FuzzExecute(fuzz *testing.F) {
	client := Client{Protocol: resp.RESP2}
	var r Request
	r.SetClient(client)
	r.BeginTransaction([]Watch{{1, "k", 2}})
	r.Add(words("ZADD z 1 a"))
	for _, request := range []string{
		r.String(), NewRequest(client, words("SET k v EX 1"), words("SORT l BY w_* GET #")),
		SubscribeRequest(client, ToPattern, "a*"), DropSubscribersRequest("n1", 1),
	} {
		for cut := range len(request) + 1 {
			fuzz.Add(request[:cut])
		}
	}
	f := newFixture(fuzz, Config{})
	fuzz.Fuzz(func(t *testing.T, request string) {
		f.t = t
		_, lines := f.execute(request)
		assert.NotContains(t, lines, "-"+string(errPanic))
		f.store.Abandon()
		_, _ = DecodeReply([]byte(request)) // must not panic
	})
}

// BenchmarkLockCycle is what the leader executes for one lock and unlock by Redisson 3.52 or later.
func BenchmarkLockCycle(b *testing.B) {
	f := newFixture(b, Config{MaxMemoryBytes: 1 << 30})
	var requests []string
	for i := range 64 {
		name := "stock:" + strconv.Itoa(i)
		unlock := lockArguments("EVALSHA", luaengine.SHA(unlockScript), name, "5f0c2a7be1d94c03a6b8d7e2f1c09a34")
		requests = append(requests,
			NewRequest(f.client, slices.Concat([]string{"EVALSHA", luaengine.SHA(lockScript), "1", name}, unlock[6:])),
			NewRequest(f.client, unlock),
			NewRequest(f.client, []string{"DEL", unlock[5]}))
	}
	f.pipeline([]string{"SCRIPT", "LOAD", lockScript}, []string{"SCRIPT", "LOAD", unlockScript})
	for i, want := range []string{"$-1", ":1", ":1"} {
		_, lines := f.execute(requests[i])
		require.Equal(b, []string{want}, lines)
	}
	now := f.now
	b.ReportAllocs()
	for i := 0; b.Loop(); i = (i + 3) % len(requests) {
		for _, request := range requests[i : i+3] {
			f.executor.Execute(request, now)
		}
		if i%24 == 0 {
			f.commit()
		}
	}
}

func BenchmarkLockList(b *testing.B) {
	f := newFixture(b, Config{})
	for i := range 100_000 {
		f.do("EVAL", lockScript, "1", "stock:"+strconv.Itoa(i), "30000", "6f1c3c0e-52a5-4c5b-9d0e-0d3a1b7c9e21:123")
		f.commit()
	}
	request := NewRequest(f.client, words("LOCK LIST COUNT 200"))
	b.ReportAllocs()
	for b.Loop() {
		require.Greater(b, len(f.executor.Execute(request, f.now)), 200*100)
	}
}
