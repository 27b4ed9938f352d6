package command

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func repeated(command string, arg string, times int) []string {
	return append(words(command), slices.Repeat([]string{arg}, times)...)
}

func TestOversizedChangesAreUndone(t *testing.T) {
	f := newFixture(t, Config{})
	mebibyte := strings.Repeat("x", 1<<20)
	f.do("SET", "big", mebibyte)
	f.do(repeated("RPUSH forty", "big", 40)...)
	f.commit()
	refused := "-" + string(errTooLarge)

	assert.Equal(t, []string{":1", refused, ":2"}, f.pipeline(words("INCR n"), words("SORT forty BY none GET * STORE copy"), words("INCR n")))
	reply, lines := f.exec(nil, append([][]string{words("INCR n")}, slices.Repeat([][]string{words("GET big")}, 33)...)...)
	assert.Equal(t, Refused, reply.Outcome, "the entry would hold the replies too")
	assert.Equal(t, []string{refused}, lines)
	assert.Equal(t, "*2 $1 2 $-1", f.run("MGET n copy"))
	assert.Less(t, f.store.OpenBytes(), 1000)
}

func TestLargeReadWaitsForARequestWithoutChanges(t *testing.T) {
	f := newFixture(t, Config{})
	f.do("SET", "big", strings.Repeat("x", 1<<20))
	read := repeated("MGET", "big", 33)
	_, lines := f.execute(NewRequest(f.client, words("INCR n"), read))
	assert.Equal(t, []string{":1"}, lines)
	assert.Greater(t, len(f.executor.Execute(NewRequest(f.client, read), f.now)), 33<<20)
}

func TestArgumentsCannotBlowUpACommand(t *testing.T) {
	f := newFixture(t, Config{})
	long := strings.Repeat("x", 1<<20)
	f.pipeline([]string{"SET", "big", long}, []string{"SADD", "set", long}, words("HSET hash f v"), words("ZADD zset 1 m"), repeated("RPUSH list", "1", 2000))
	f.commit()
	for _, c := range []struct {
		args []string
		want error
	}{
		{repeated("MGET", "big", 200), errReplyLimit},
		{words("SRANDMEMBER set -200"), errReplyLimit},
		{words("SRANDMEMBER set -9000000000000"), errTooManyElements},
		{words("HRANDFIELD hash -9000000000000 WITHVALUES"), errTooManyElements},
		{words("ZRANDMEMBER zset -9000000000000"), errTooManyElements},
		{words("SORT list" + strings.Repeat(" GET #", 1000)), errTooManyElements},
		{words("SETRANGE new 500000000 x"), errStringTooLong},
		{repeated("SINTER", "set", 2000), errTooMuch},
		{repeated("SDIFF", "set", 2000), errTooMuch},
		{repeated("SUNIONSTORE new", "set", 2000), errTooMuch},
		{words("INCRBYFLOAT new 1e999999999"), errNotFloat},
	} {
		assert.Equal(t, "-"+c.want.Error(), f.do(c.args...), c.args[0])
	}
	assert.Contains(t, f.run("LCS big big"), "too long for LCS")
	assert.Zero(t, f.store.OpenChanges())
}

func TestExecOfCopiesIsBoundedByItsWork(t *testing.T) {
	f := newFixture(t, Config{})
	f.do(repeated("RPUSH list", "e", 100)...)
	f.do("SET", "big", strings.Repeat("x", 1<<20))
	// Each SETRANGE copies a mebibyte; together they leave too little for the elements to be written.
	nearlyAll := slices.Repeat([][]string{words("SETRANGE big 0 y")}, maxWork/(1<<20/bytesPerWork)-1)
	reply, _ := f.exec(nil, append(nearlyAll, words("SORT list BY none"+strings.Repeat(" GET #", 60)+" STORE copy"))...)
	assert.Equal(t, Refused, reply.Outcome)
	assert.Equal(t, ":0", f.run("EXISTS copy"))
}

func TestAnAppendThatCopiesIsBilled(t *testing.T) {
	f := newFixture(t, Config{})
	f.do("SET", "big", strings.Repeat("x", 1<<20))
	const rounds = 2 * maxWork / (1 << 20 / bytesPerWork)
	reply, _ := f.exec(nil, slices.Repeat([][]string{words("APPEND big y")}, rounds)...)
	assert.Equal(t, Ran, reply.Outcome, "these extend one buffer")

	// The undo keeps each of these copies.
	reply, lines := f.exec(nil, slices.Repeat([][]string{words("COPY big copy REPLACE"), words("APPEND copy y")}, rounds)...)
	assert.Equal(t, Refused, reply.Outcome)
	assert.Equal(t, "-"+string(errTooMuch), lines[0])
}

// The undo of each of these keeps tens of kilobytes until the step commits.
func TestCommandsThatCopyPartOfACollectionAreBilled(t *testing.T) {
	f := newFixture(t, Config{})
	for i := range 128 {
		f.pipeline(words("HSET hash f"+strconv.Itoa(i)+" v"), words("ZADD zset 1 m"+strconv.Itoa(i)), words("RPUSH list e"))
	}
	f.run("HSET small f v")
	f.commit()
	const rounds = 9000
	for _, round := range [][][]string{
		{words("COPY hash copy REPLACE")},
		{words("RENAME hash moved"), words("RENAME moved hash")},
		{words("ZADD zset 0 a 0 b"), words("ZPOPMIN zset 2")},
		{words("RPUSH list e"), words("LREM list 1 e")},
	} {
		_, lines := f.exec(nil, slices.Repeat(round, rounds)...)
		assert.Equal(t, "-"+string(errTooMuch), lines[0], round)
	}
	for _, round := range [][][]string{
		{words("RENAME small moved"), words("RENAME moved small")},
		{words("LPUSH list e"), words("LTRIM list 0 127")},
	} {
		reply, _ := f.exec(nil, slices.Repeat(round, rounds)...)
		assert.Equal(t, Ran, reply.Outcome, round)
	}
}

func TestARemovalPastTheWorkLimitIsNotStarted(t *testing.T) {
	f := newFixture(t, Config{})
	for i := range 100 {
		f.pipeline(words("RPUSH list e"), words("ZADD zset 1 m"+strconv.Itoa(i)))
	}
	f.commit()
	for _, line := range []string{
		"LPOP list 90", "LTRIM list 90 -1", "LREM list 90 e", "ZPOPMAX zset 90", "ZREMRANGEBYRANK zset 0 89", "ZREMRANGEBYSCORE zset 0 2",
	} {
		spec, _ := Resolve(words(line))
		f.executor.work = maxWork - 50
		_, _ = spec.run(f.executor, words(line))
		require.ErrorIs(t, f.executor.checkLimits(0), errTooMuch, line)
		require.Zero(t, f.store.OpenChanges(), line)
	}
}

func TestRangeRemovalIsOneChange(t *testing.T) {
	f := newFixture(t, Config{})
	for i := range 500 {
		f.pipeline(words("RPUSH list e"), words("ZADD zset 1 m"+strconv.Itoa(i)))
	}
	for _, line := range []string{
		"LPOP list 100", "LTRIM list 100 -1", "LREM list 100 e", "ZPOPMAX zset 100", "ZREMRANGEBYRANK zset 0 99", "RENAME zset moved", "FLUSHALL",
	} {
		f.commit()
		f.run(line)
		assert.Len(t, f.commit(), 1, line)
	}
}

// fill sets keys until the store is at its limit.
func (f *fixture) fill() {
	for i := 0; f.run("SET filler"+strconv.Itoa(i)+" x") == "+OK"; i++ {
		require.Less(f.t, i, 10_000, "the limit never came")
	}
	for f.run("APPEND filler0 x")[0] == ':' {
		require.Less(f.t, f.store.Peek(0, "filler0").Len(), 10_000)
	}
}

func TestAtTheMemoryLimit(t *testing.T) {
	f := newFixture(t, Config{MaxMemoryBytes: 64 << 10})
	for range 9 {
		require.Equal(t, "$-1", f.do(lockArguments("EVAL", lockScript, "held", "")...))
	}
	f.pipeline(words("SET plain token NX PX 30000"), words("SET permits 9"))
	f.fill()
	keysBefore, oom := f.store.UserKeys(), "-"+string(errOOM)

	assert.Equal(t, oom, f.do(lockArguments("EVAL", lockScript, "new", "")...))
	assert.Equal(t, oom, f.run("INCR new"))
	assert.Equal(t, oom, f.run("SET redisson_unlock_latch:x 1 PX 100"))
	assert.Equal(t, oom, f.do("EVAL", "redis.call('del','permits') redis.pcall('set','new',string.rep('x',999))", "0"))
	reply, _ := f.exec(nil, words("DEL permits"), []string{"SET", "new", strings.Repeat("x", 999)})
	assert.Equal(t, Refused, reply.Outcome)
	assert.Equal(t, keysBefore, f.store.UserKeys(), "nothing is evicted or half done")

	assert.Equal(t, ":1", f.do(lockArguments("EVAL", renewScript, "held", "")...))
	assert.Equal(t, "+OK", f.run("SET plain token XX PX 30000"))
	assert.Equal(t, ":10", f.run("INCRBY permits 1"))
	assert.Equal(t, "$-1", f.do(lockArguments("EVAL", lockScript, "held", "")...), "the holder re-enters")
	sha := strings.TrimPrefix(f.do("SCRIPT", "LOAD", unlockScript), "$40 ")
	for holds := 9; holds >= 0; holds-- {
		assert.Equal(t, choose(holds == 0, ":1", ":0"), f.do(lockArguments("EVALSHA", sha, "held", strconv.Itoa(holds))...))
	}
	assert.Equal(t, "OK", f.node(SubscribeRequest(f.client, ToChannel, "waiting")))

	f.run("FLUSHALL")
	assert.Equal(t, ":1", f.run("INCR new"))
}

func TestAtTheMemoryLimitANumberOfAnyNameCanGainADigit(t *testing.T) {
	for length := 400; length < 600; length++ {
		f, name := newFixture(t, Config{}), strings.Repeat("n", length)
		f.pipeline([]string{"SET", name, "9"}, []string{"HSET", name + "h", testHolder, "9"}, words("HSET small a 1"))
		f.executor.config.MaxMemoryBytes = 1
		require.Equal(t, ":10", f.do("INCR", name))
		require.Equal(t, ":10", f.do("HINCRBY", name+"h", testHolder, "1"))
		require.Equal(t, "-"+string(errOOM), f.run("HINCRBY small b 1"))
	}
}

func TestUnpackingKeysCountsAsWork(t *testing.T) {
	work := func(keys int) int {
		f := newFixture(t, Config{})
		exists := []string{"EXISTS"}
		for i := range keys {
			f.do("SET", strconv.Itoa(i), "v")
			exists = append(exists, strconv.Itoa(i))
		}
		f.run("KEYS none")
		require.Equal(t, ":100", f.do(append(exists[:1], exists[len(exists)-100:]...)...))
		return f.executor.work
	}
	assert.Greater(t, work(5000), work(100)+50*workPerCopy)
}

func TestLockNotesCannotOverfillAnEntry(t *testing.T) {
	f := newFixture(t, Config{})
	f.client.Name = strings.Repeat("n", 64)
	args := words("HSET lock mode read")
	for i := range 20_000 {
		args = append(args, testHolder+strconv.Itoa(i), "1")
	}
	// The step leaves less room than its notes would take.
	reply, _ := f.exec(nil, []string{"SET", "big", strings.Repeat("x", maxStepBytes-2<<20)}, args)
	assert.Equal(t, Ran, reply.Outcome)
	assert.LessOrEqual(t, f.store.OpenBytes(), maxStepBytes)
}
