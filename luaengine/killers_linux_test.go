//go:build !race

// The race detector cannot start under a cap on memory.

package luaengine

import (
	"errors"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	workLimit   = "work limit"
	memoryLimit = "memory limit"
	tooDeep     = "too many syntax levels"
)

// killers would each crash or hang plain gopher-lua. want is part of the error that each must get.
var killers = map[string]struct{ source, want string }{
	"endless loop":          {`while true do end`, workLimit},
	"loop under pcall":      {`return pcall(function() while true do end end)`, workLimit},
	"loop in a coroutine":   {`coroutine.wrap(function() while true do end end)()`, workLimit},
	"loop of errors":        {`while true do pcall(error,'x') end`, workLimit},
	"loop of deep errors":   {`local function f() return 1+f() end while true do pcall(f) end`, workLimit},
	"loop of tail calls":    {`local function f() return f() end f()`, workLimit},
	"loop of collections":   {`while true do collectgarbage() end`, workLimit},
	"loop of compiles":      {`local s=('f(function() end)'):rep(1000) while true do loadstring(s) end`, "limit"},
	"loop of far levels":    {`local function f(n) if n>0 then f(n-1) end while true do pcall(error,'x',19000) end end f(19000)`, workLimit},
	"loop of varargs":       {`local function f(...) while true do select('#',...) end end f(unpack({},1,7000))`, workLimit},
	"loop of remainders":    {`while true do math.fmod(1e308,3) end`, workLimit},
	"loop of long formats":  {`while true do string.format('%.99f',1e308) end`, workLimit},
	"loop of hard numbers":  {`while true do tonumber('2.4703282292062327e-324') end`, workLimit},
	"long comparisons":      {`local a,b=('x'):rep(3e7),('x'):rep(3e7) while a<=b do end`, workLimit},
	"long equalities":       {`local a,b=('x'):rep(3e7),('x'):rep(3e7) while a==b do end`, workLimit},
	"long keys":             {`local k,t=('x'):rep(3e7),{} while true do t[k]=1 end`, workLimit},
	"long index chains":     {`local t={} for i=1,99 do t=setmetatable({},{__index=t}) end while true do local _=t.x end`, workLimit},
	"deleted keys":          {`local t={a=1} for i=1,1e5 do t[-i]=1 t[-i]=nil end t.b=1 while true do next(t,'a') end`, workLimit},
	"holes":                 {`local t={} for i=1,5e5 do t[i]=1 end for i=1,5e5 do t[i]=nil end while true do next(t) end`, workLimit},
	"huge rep":              {`return pcall(string.rep,'x',2^33)`, memoryLimit},
	"doubling":              {`local s='x' while true do s=s..s end`, memoryLimit},
	"huge concat":           {`local t,s={},('x'):rep(1e6) for i=1,1e4 do t[i]=s end return table.concat(t)`, memoryLimit},
	"huge gsub":             {`local s=('x'):rep(1e5) return s:gsub('.',s)`, memoryLimit},
	"far indexes":           {`local all={} for i=1,1e9 do all[i]={[6e7]=1} end`, memoryLimit},
	"far insert":            {`table.insert({},-2^31,1)`, workLimit},
	"small tables":          {`local all={} for i=1,1e9 do local t={} t.a=1 all[i]=t end`, memoryLimit},
	"closures":              {`local f while true do local g=f f=function() return g end end`, memoryLimit},
	"coroutines":            {`local all={} for i=1,1e9 do all[i]=coroutine.wrap(function() coroutine.yield(unpack({},1,1000)) end) all[i]() end`, memoryLimit},
	"nested coroutines":     {`local function f() return coroutine.wrap(f)() end f()`, "C stack overflow"},
	"recursion":             {`local function f() return 1+f() end f()`, "stack overflow"},
	"wide recursion":        {`local function f(...) return 1+f(1,...) end f()`, "stack overflow"},
	"large frames":          {`local function f() local ` + strings.Repeat("a,", 150) + `b return 1+f() end f()`, "stack overflow"},
	"recursive __index":     {`return setmetatable({},{__index=function(t) return t.x end}).x`, "stack overflow"},
	"recursive pcall":       {`local function f() error(select(2,pcall(f)),0) end f()`, "C stack overflow"},
	"recursive gsub":        {`local function f() ('x'):gsub('.',f) end f()`, "C stack overflow"},
	"huge unpack":           {`return unpack({},1,1e9)`, "too many results"},
	"exit":                  {`os.exit(1)`, "attempt to call field 'exit'"},
	"backtracking":          {`string.find(('a'):rep(40),('a*'):rep(12)..'b')`, workLimit},
	"slow plain search":     {`local s,p=('a'):rep(1e7),('a'):rep(1e3)..'b' while true do s:find(p,1,true) end`, workLimit},
	"many captures":         {`string.find('a',('('):rep(5e5))`, "too many captures"},
	"deep pattern":          {`string.find(('a'):rep(9e5),('a?'):rep(9e5))`, "pattern too complex"},
	"long match":            {`error(#('a'):rep(9e5):match('.*'))`, "900000"},
	"long gsub":             {`error(select(2,('a'):rep(5e5):gsub('a','b')))`, "500000"},
	"cyclic reply":          {`local t={} t[1]=t return t`, "nesting limit"},
	"exponential reply":     {`local t={} for i=1,60 do t={t,t} end return t`, memoryLimit},
	"repeated reply":        {`local t,s={},('x'):rep(1e6) for i=1,1e4 do t[i]=s end return t`, memoryLimit},
	"exponential JSON":      {`local t={} for i=1,60 do t={t,t} end cjson.encode(t)`, "limit"},
	"sparse JSON":           {`cjson.encode_sparse_array(false,0) cjson.encode({[2^40]=1})`, "limit"},
	"deep JSON":             {`cjson.decode_max_depth(2^30) cjson.decode(('['):rep(1e7))`, "too many nested"},
	"cyclic JSON":           {`cjson.encode_max_depth(2^30) local t={} t[1]=t cjson.encode(t)`, "excessive nesting"},
	"exponential msgpack":   {`local t={} for i=1,20 do t[i]=t end cmsgpack.pack(t)`, "limit"},
	"deep msgpack":          {`cmsgpack.unpack(('\145'):rep(1e7))`, "stack overflow"},
	"lying msgpack":         {`cmsgpack.unpack('\221\255\255\255\255')`, "Missing bytes"},
	"huge source":           {strings.Repeat(" ", 2<<20), "source limit"},
	"unary operators":       {"return " + strings.Repeat("not ", 100_000) + "1", tooDeep},
	"nested tables":         {"return " + strings.Repeat("{", 50_000) + strings.Repeat("}", 50_000), tooDeep},
	"nested blocks":         {strings.Repeat("do ", 100_000), tooDeep},
	"long sum":              {"local a=1 return a" + strings.Repeat("+a", 400_000), tooDeep},
	"long chain of calls":   {"type" + strings.Repeat("()", 400_000), tooDeep},
	"long condition":        {"local a if a" + strings.Repeat(" or a", 200_000) + " then end", tooDeep},
	"many functions":        {"local t={" + strings.Repeat("function()end,", 70_000) + "} error(#t)", "70000"},
	"deep source, compiled": {`assert(loadstring(('('):rep(1e5)))`, tooDeep},
}

// TestKillers runs each script at the default limits, in a process of its own with capped memory,
// stack and CPU time.
func TestKillers(t *testing.T) {
	const childVariable = "LUAENGINE_KILLER"
	if name := os.Getenv(childVariable); name != "" {
		survive(t, name)
		return
	}
	for name := range killers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKillers$")
			child.Env = append(os.Environ(), childVariable+"="+name)
			output, err := child.CombinedOutput()
			require.NoError(t, err, "%.2000s", output)
			t.Logf("%s: %v of CPU", name, child.ProcessState.UserTime()+child.ProcessState.SystemTime())
		})
	}
}

func survive(t *testing.T, name string) {
	const memoryBytes, stackBytes, cpuSeconds = 640 << 20, 64 << 20, 10
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: memoryBytes, Max: memoryBytes}))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_CPU, &syscall.Rlimit{Cur: cpuSeconds, Max: cpuSeconds}))
	debug.SetMaxStack(stackBytes)

	e := New(Limits{})
	e.patience = time.Hour // the count alone must stop it
	reply, err := eval(e, killers[name].source)
	if err == nil {
		require.True(t, reply.IsError())
		err = errors.New(reply.Str)
	}
	require.ErrorContains(t, err, killers[name].want)
	requireReply(t, e, "1", "return 1")
}
