package command

import (
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/luaengine"
	"github.com/lockserver/lockserver/store"
)

func TestScriptErrorKeepsWritesAndLimitUndoesThem(t *testing.T) {
	f := newFixture(t, Config{Lua: luaengine.Limits{Work: 100_000}})
	assert.Contains(t, f.do("EVAL", "redis.call('incr','n') error('late')", "0"), "late")
	assert.Regexp(t, "^-", f.do("EVAL", "redis.call('incr','n') while true do end", "0"))
	assert.Equal(t, "$1 1", f.run("GET n"))
}

func TestCommandsAreBilledToTheScript(t *testing.T) {
	f := newFixture(t, Config{Lua: luaengine.Limits{Work: 200_000}})
	f.do(repeated("RPUSH long", "e", 5000)...)
	f.run("RPUSH short e")
	const search = "for i=1,50 do redis.call('lpos',KEYS[1],'none') end return 1"
	assert.Equal(t, ":1", f.do("EVAL", search, "1", "short"))
	assert.Regexp(t, "^-", f.do("EVAL", search, "1", "long"))
}

func TestExecOfManyScriptsIsBounded(t *testing.T) {
	f := newFixture(t, Config{})
	f.do("SET", "big", strings.Repeat("x", 1<<20))
	costly := []string{"EVAL", "for i=1,8 do redis.call('setrange', 'big', 0, 'y') end", "0"}
	reply, lines := f.exec(nil, slices.Repeat([][]string{costly}, 40)...)
	assert.Equal(t, Refused, reply.Outcome)
	assert.Equal(t, []string{"-" + string(errTooMuch)}, lines[:1])
}

func TestAScriptWritesToTheLogAtItsLevel(t *testing.T) {
	f := newFixture(t, Config{})
	var log strings.Builder
	f.executor.config.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	for level, want := range map[string]string{"DEBUG": "DEBUG", "VERBOSE": "DEBUG", "NOTICE": "INFO", "WARNING": "WARN"} {
		log.Reset()
		assert.Equal(t, "$-1", f.do("EVAL", "redis.log(redis.LOG_"+level+", ARGV[1], 7)", "0", "two\nlines"))
		assert.Contains(t, log.String(), "level="+want+` msg="a script logged" text="two\nlines 7"`)
	}
	log.Reset()
	f.do("EVAL", "redis.log(redis.LOG_WARNING, string.rep('~', 5000))", "0")
	assert.Equal(t, 1024, strings.Count(log.String(), "~"))
}

func TestACLCheckAgreesWithWhatAScriptMayCall(t *testing.T) {
	for _, admin := range []bool{true, false} {
		f := newFixture(t, Config{})
		f.client.Admin = admin
		for line, allowed := range map[string]bool{"SET k v": true, "FLUSHALL": admin, "swapdb 0 1": admin} {
			checked := f.do(append([]string{"EVAL", "return redis.acl_check_cmd(unpack(ARGV))", "0"}, words(line)...)...)
			assert.Equal(t, choose(allowed, ":1", "$-1"), checked, line)
			called := f.do(append([]string{"EVAL", "return redis.pcall(unpack(ARGV))", "0"}, words(line)...)...)
			assert.Regexp(t, choose(allowed, `^\+OK`, "^-NOPERM"), called, line)
		}
	}
}

func TestScriptCacheFollowsTheStore(t *testing.T) {
	const source = "return 7"
	for name, forget := range map[string]func(*fixture){
		"abandon": func(f *fixture) { f.store.Abandon() },
		"replace": func(f *fixture) { f.store.Replace(store.New()) },
		"flush":   func(f *fixture) { f.run("SCRIPT FLUSH") },
	} {
		f := newFixture(t, Config{})
		f.do("EVAL", source, "0")
		require.Equal(t, ":7", f.do("EVALSHA", strings.ToUpper(luaengine.SHA(source)), "0"))
		forget(f)
		assert.Equal(t, "-"+string(errNoScript), f.do("EVALSHA", luaengine.SHA(source), "0"), name)
	}

	leader, follower := newFixture(t, Config{}), newFixture(t, Config{})
	leader.do("SCRIPT", "LOAD", source)
	for _, c := range leader.commit() {
		require.NoError(t, follower.store.Apply(c))
	}
	assert.Equal(t, ":7", follower.do("EVALSHA", luaengine.SHA(source), "0"))
}

func TestFullScriptCache(t *testing.T) {
	const limit = 16 << 10
	f := newFixture(t, Config{ScriptCacheBytes: limit})
	for i := range maxCompiledScripts + 50 {
		require.Equal(t, ":"+strconv.Itoa(i), f.do("EVAL", "return "+strconv.Itoa(i), "0"))
	}
	assert.Len(t, f.executor.compiled.bySource, maxCompiledScripts)
	assert.Equal(t, "$40 "+luaengine.SHA(lockScript), f.do("SCRIPT", "LOAD", lockScript), "EVAL leaves room")
	assert.Contains(t, f.do("SCRIPT", "LOAD", "--"+strings.Repeat("x", limit/2)), "script cache is full")
	_, bytes := ScriptCacheUse(f.store)
	assert.LessOrEqual(t, bytes, int64(limit))
}
