package luaengine

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/resp"
)

// echo stands in for the commands: "fail" fails, and any other returns its arguments.
func echo(args []string) resp.Value {
	if args[0] == "fail" {
		return resp.Error("WRONGTYPE no")
	}
	return resp.Array(resp.Bulks(args...)...)
}

func eval(e *Engine, source string, argv ...string) (resp.Value, error) {
	script, err := e.Compile(source)
	if err != nil {
		return resp.Null, err
	}
	return e.Run(script, nil, argv, resp.RESP2, echo)
}

// show prints a reply briefly, without the suffix that names a failed script.
func show(v resp.Value) string {
	switch v.Kind {
	case resp.KindNull:
		return "nil"
	case resp.KindInt:
		return strconv.FormatInt(v.Int, 10)
	case resp.KindArray:
		var elems []string
		for _, elem := range v.Elems {
			elems = append(elems, show(elem))
		}
		return strings.Join(elems, ",")
	}
	text, _, _ := strings.Cut(v.Str, " script: ")
	return text
}

func requireReply(t *testing.T, e *Engine, want, source string, argv ...string) {
	t.Helper()
	reply, err := eval(e, source, argv...)
	require.NoError(t, err, source)
	require.Equal(t, want, show(reply), source)
}

// One case for each fault of gopher-lua's compiler and machine. The replies are Redis's; the
// transcripts in compat have many more.
func TestFaultsOfGopherLua(t *testing.T) {
	e := New(Limits{})
	for source, want := range map[string]string{
		`local a,b=1,2 a,b=b,a return {a,b}`:                                                                            "2,1",
		`local t,a={},'v' t.x,a=a,'w' return t.x`:                                                                       "v",
		`local x=1 local function inc() x=x+1 end pcall(error,'e') inc() return x`:                                      "2",
		`local f xpcall(function() local v=7 f=function() return v end error() end, type) local a,b,c=1,2,3 return f()`: "7",
		`local x=1 do local x=function() return x end return x() end`:                                                   "1",
		`local function f(a) a=math.max(1,a) return a end return f(5)`:                                                  "5",
		`return #{` + strings.Repeat("0,", 50) + `unpack({7,8})}`:                                                       "52",
		`return #{` + strings.Repeat("0,", 30000) + `}`:                                                                 "30000",
		`local n=0 for k,v in next,{5} do n=n+v end return n`:                                                           "5",
		`return {0010,'010'+0,-'010'}`:                                                                                  "10,10,-10",
		`return '0b11'+0`:                                                                                               "ERR user_script:1: attempt to perform arithmetic on a string value",
		`local n=0 for i='1','3' do n=n+i end return n`:                                                                 "6",
		`local goto=3 return goto`:                                                                                      "3",
		`return (0.1+0.2)..' '..1e14..' '..-1/0`:                                                                        "0.3 1e+14 -inf",
		`return #setmetatable({},{__len=function() return 9 end})`:                                                      "0",
		`local t={} t[60000000]=1 return {#t,t[60000000],next(t)}`:                                                      "0,1,60000000,1",
		`local function f(n) if n==0 then return 0 end return 1+f(n-1) end return f(15000)`:                             "15000",
		`return select('#',unpack({},1,7997))`:                                                                          "7997",
		`local t={} return t.a.b`:                                                                                       "ERR user_script:1: attempt to index field 'a' (a nil value)",
		`return redis.call('x',922337203685477,0.1+0.2,-0)`:                                                             "x,922337203685477,0.30000000000000004,0",
		`error('a\r\nb')`:    "ERR user_script:1: a  b",
		`redis.call('fail')`: "WRONGTYPE no",
	} {
		requireReply(t, e, want, source)
	}
}

func TestNothingLeaksToTheNextScript(t *testing.T) {
	e := New(Limits{})
	const probe = `return {type(string.z), type(getmetatable('').z), type(rawget(_G,'z')), type(KEYS.z), type(KEYS[1]), type(ARGV[9]),
		type(getmetatable(KEYS)), #ARGV, cjson.encode(1/3), type(redis.call('x')), true, type(cjson.z)}`
	const clean = "nil,nil,nil,nil,nil,nil,nil,0,0.33333333333333,table,1,nil"
	for _, source := range []string{
		`z=1`, `_G.z=1`, `string.z=1`, `getmetatable('').z=1`, `getmetatable('').__index.z=1`, `getmetatable(_G).__index=nil`,
		`rawset(_G,'z',1)`, `setmetatable(string,{__index={z=1}})`, `setmetatable(1,{})`, `loadstring('z=1')()`,
		`table.insert(cjson,1)`, `setmetatable({},{__newindex=string}).z=1`, `function redis.call() end`, `getfenv(1).z=1`,
	} {
		reply, err := eval(e, source)
		require.NoError(t, err)
		assert.True(t, reply.IsError(), source)
		requireReply(t, e, clean, probe)
	}
	for _, source := range []string{
		`KEYS.z=1`, `KEYS[1]=1 ARGV[9]=1`, `setmetatable(KEYS,{})`, `for i=1,500 do ARGV[i]=i end`,
		`cjson.encode_number_precision(3)`, `redis.setresp(3)`, `cjson.new().z=1`,
	} {
		requireReply(t, e, "nil", source, "a", "b")
		requireReply(t, e, clean, probe)
	}
	requireReply(t, e, "42,455", `math.randomseed(1) return {math.random(1000),math.random(1000)}`)
	requireReply(t, e, "nil", `math.randomseed(1)`)
	requireReply(t, e, "nil", `return math.random(1000)==42 and math.random(1000)==455 and math.random(1000)==835`)
}

func TestShebang(t *testing.T) {
	e := New(Limits{})
	script, err := e.Compile("#!lua flags=no-writes,allow-oom\r\nerror('x')")
	require.NoError(t, err)
	assert.Equal(t, Shebang|NoWrites|AllowOOM, script.Flags)
	reply, err := New(Limits{}).Run(script, nil, nil, resp.RESP2, echo) // any engine will do
	require.NoError(t, err)
	assert.Equal(t, "ERR user_script:2: x script: "+script.SHA+", on @user_script:2.", reply.Str)

	_, err = e.Compile("#!lua flags=fast\nreturn 1")
	assert.EqualError(t, err, "ERR Unexpected flag in script shebang: fast")
}

func TestAScriptCannotCatchAStop(t *testing.T) {
	e, aborted := New(Limits{}), errors.New("ERR aborted")
	for want, act := range map[string]func(){
		"aborted":        func() { e.Abort(aborted) },
		"work limit":     func() { e.Charge(DefaultLimits().Work, 0) },
		"memory limit":   func() { e.Charge(0, DefaultLimits().MemoryBytes+1) },
		"internal error": func() { panic("bug") },
	} {
		for _, source := range []string{
			`pcall(redis.call,'x') redis.call('y')`,
			`xpcall(function() redis.pcall('x') end, function() redis.call('y') end)`,
			`coroutine.resume(coroutine.create(function() redis.call('x') end)) redis.call('y')`,
		} {
			script, err := e.Compile(source)
			require.NoError(t, err)
			calls := 0
			_, err = e.Run(script, nil, nil, resp.RESP2, func([]string) resp.Value { calls++; act(); return resp.OK })
			require.ErrorContains(t, err, want, source)
			assert.Equal(t, 1, calls, source)
			requireReply(t, e, "1", "return 1")
		}
	}
}

func TestWorkIsCountedNotTimed(t *testing.T) {
	e := New(Limits{Work: 100_000})
	script, err := e.Compile(`while true do redis.call('x') end`)
	require.NoError(t, err)
	count := func(pause time.Duration) (calls int) {
		_, err := e.Run(script, nil, nil, resp.RESP2, func([]string) resp.Value {
			if calls++; calls == 100 {
				time.Sleep(pause)
			}
			return resp.OK
		})
		require.ErrorContains(t, err, "work limit of 100000")
		return calls
	}
	assert.Equal(t, count(0), count(100*time.Millisecond))
	assert.InDelta(t, 100_000, e.Spent(), 1000)
}

func TestTheClockStopsWhatTheCountMisses(t *testing.T) {
	e := New(Limits{Work: math.MaxInt})
	e.patience = time.Millisecond
	_, err := eval(e, `while true do end`)
	require.ErrorContains(t, err, "far past its work limit")
}

// These do much, in the ways that real scripts do, and a naive count would stop them.
func TestLargeJobsFitTheDefaultLimits(t *testing.T) {
	e := New(Limits{})
	e.patience = time.Hour // for the race detector on a busy machine
	for source, want := range map[string]string{
		`local n=0 for i=1,1000000 do n=n+i end return n`:                                          "500000500000",
		`local s='' for i=1,100000 do s=s..'0123456789' end return #s`:                             "1000000",
		`local t={} for i=1,50000 do t['k'..i]=i end while next(t) do t[next(t)]=nil end return 1`: "1",
		`local t={} for i=1,10000 do t[i]=i end while #t>0 do table.remove(t,1) end return 1`:      "1",
		`local t={} for i=1,20000 do t[i]={id=i} end return #cjson.decode(cjson.encode(t))`:        "20000",
		`for i=1,50000 do redis.call('set','k'..i,i) end return 1`:                                 "1",
		`for i=1,1500 do coroutine.wrap(function() end)() end return 1`:                            "1",
	} {
		requireReply(t, e, want, source)
	}
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestNothingAccumulates(t *testing.T) {
	e := New(Limits{})
	requireReply(t, e, "1", "return 1")
	heap, goroutines := liveHeap(), runtime.NumGoroutine()
	for i := range 10_000 {
		requireReply(t, e, strconv.Itoa(i), fmt.Sprintf("local v%d = '%0200d' return %[1]d", i, i))
	}
	for range 20 {
		requireReply(t, e, "nil", `coroutine.wrap(function() coroutine.yield() end)() coroutine.create(function() end)`)
	}
	assert.Less(t, liveHeap()-heap, 512<<10)
	assert.LessOrEqual(t, runtime.NumGoroutine(), goroutines)

	for depth := 40; depth > 0; depth-- { // each leaves a large closure in a frame that the next does not reach
		requireReply(t, e, "1", `local big=('x'):rep(4e6) local function f(n) if n>0 then f(n-1) end return big end f(ARGV[1]+0) return 1`, strconv.Itoa(depth))
	}
	assert.Less(t, liveHeap()-heap, maxStateBytes+1<<20)
	runtime.KeepAlive(e)
}

// lockScripts have the shape of Redisson's acquire and release, with the replies of a free lock.
func lockScripts(tb testing.TB) map[string]func() {
	e := New(Limits{})
	call := func(args []string) resp.Value { return resp.Flag(args[0] != "exists" && args[0] != "hincrby") }
	runner := func(source string, want resp.Value, keys []string, argv ...string) func() {
		script, err := e.Compile(source)
		require.NoError(tb, err)
		return func() {
			if reply, err := e.Run(script, keys, argv, resp.RESP2, call); err != nil || reply.Kind != want.Kind || reply.Int != want.Int {
				tb.Fatal(reply, err)
			}
		}
	}
	return map[string]func(){
		"acquire": runner(`
			if redis.call('exists', KEYS[1]) == 0 or redis.call('hexists', KEYS[1], ARGV[2]) == 1 then
				redis.call('hincrby', KEYS[1], ARGV[2], 1)
				redis.call('pexpire', KEYS[1], ARGV[1])
				return nil
			end
			return redis.call('pttl', KEYS[1])`, resp.Null, []string{"lock"}, "30000", "holder:1"),
		"release": runner(`
			local latch = redis.call('get', KEYS[3])
			if latch == false then return tonumber(latch) end
			if redis.call('hexists', KEYS[1], ARGV[3]) == 0 then return nil end
			if redis.call('hincrby', KEYS[1], ARGV[3], -1) > 0 then
				redis.call('pexpire', KEYS[1], ARGV[2])
				return 0
			end
			redis.call('del', KEYS[1])
			redis.call(ARGV[4], KEYS[2], ARGV[1])
			redis.call('set', KEYS[3], 1, 'px', ARGV[5])
			return 1`, resp.Int(1), []string{"lock", "channel", "latch"}, "0", "30000", "holder:1", "PUBLISH", "13500"),
	}
}

func TestLockScriptsAllocateOnlyTheirArguments(t *testing.T) {
	scripts := lockScripts(t)
	assert.LessOrEqual(t, testing.AllocsPerRun(100, scripts["acquire"]), 3.0)
	assert.LessOrEqual(t, testing.AllocsPerRun(100, scripts["release"]), 9.0)
}

func BenchmarkLockScripts(b *testing.B) {
	for name, run := range lockScripts(b) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				run()
			}
		})
	}
}
