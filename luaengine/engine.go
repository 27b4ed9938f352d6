// Package luaengine runs Redis's Lua 5.1 on gopher-lua's virtual machine, sandboxed and within a
// budget. It is handed a function that runs a command, and knows nothing of commands or the store.
//
// Source goes through internal/syntax and internal/codegen to bytecode. That code leaves to this
// package each operation that gopher-lua gets wrong or cannot count (operators.go), and all of the
// libraries (lib_*.go).
package luaengine

import (
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/codegen"
	"github.com/lockserver/lockserver/resp"
)

// CallFunc runs one command for redis.call. The slice is valid only during the call.
type CallFunc func(args []string) resp.Value

// Engine compiles and runs scripts, for one goroutine at a time. Engines share nothing.
type Engine struct {
	// Log, if set, gets what a script passes to redis.log. Levels go from 0 (debug) to 3 (warning).
	Log func(level int, message string)
	// Allowed, if set, answers redis.acl_check_cmd for the client whose script is running. An error
	// means that there is no such command; its text is the reply.
	Allowed func(args []string) (bool, error)

	limits   Limits
	patience time.Duration
	created  time.Time

	state      *lua.LState // the main one, or that of the running coroutine
	stateBytes int         // a bound on what the state's stale frames keep alive
	runtime    codegen.Runtime
	hidden     map[*lua.LFunction]bool // functions that are no level of the stack to a script
	sandbox

	smallNumbers [1024]lua.LValue // boxed once
	args         []string         // for call
	spent        int
	run
}

// run is all that belongs to the running script. It starts as zero, so nothing carries over.
type run struct {
	budget
	call     CallFunc
	protocol resp.Protocol // of redis.call's results, set by redis.setresp
	failure  *failure      // on its way from guard to protect
	nesting  int           // calls from Go into Lua that are open

	growing    *growingStrings
	random     *rand48
	json       *jsonOptions
	coroutine  *coroutine // nil in the main state
	coroutines map[*lua.LState]*coroutine
}

// Sizes of the main state's stacks. The first is Lua's own limit.
const (
	maxFrames = 20_000
	maxSlots  = 256 << 10
	// maxStateBytes is when the state is replaced. gopher-lua does not clear the frames that it pops.
	maxStateBytes = 32 << 20
)

// New makes an engine.
func New(limits Limits) *Engine {
	e := &Engine{limits: limits.withDefaults(), created: time.Now(), hidden: map[*lua.LFunction]bool{}}
	e.patience = e.limits.patience()
	for i := range e.smallNumbers {
		e.smallNumbers[i] = lua.LNumber(i)
	}
	e.buildSandbox()
	return e
}

func (e *Engine) newState(frames, slots int) *lua.LState {
	state := lua.NewState(lua.Options{
		SkipOpenLibs: true, CallStackSize: frames,
		RegistrySize: 256, RegistryMaxSize: slots, RegistryGrowStep: slots / 8,
	})
	state.SetMetatable(lua.LString(""), &e.stringEvents.LTable)
	state.SetContext(meter{e})
	return state
}

// Run runs a script. A script's own error is an error Value, and its writes stay. A non-nil error
// means a limit, Abort or a panic: undo the script and reply with the error's text. The reply is the
// same for a client of either protocol.
func (e *Engine) Run(s *Script, keys, argv []string, _ resp.Protocol, call CallFunc) (reply resp.Value, err error) {
	if s.engine != e {
		if s, err = e.Compile(s.Source); err != nil {
			return resp.Null, err
		}
	}
	if e.state == nil {
		e.state, e.stateBytes = e.newState(maxFrames, maxSlots), 0
	}
	defer func() {
		if caught := recover(); caught != nil {
			e.Abort(internalError(caught))
			reply, err = resp.Null, e.stopped
		}
		e.finish(s)
	}()
	e.call, e.protocol = call, resp.RESP2
	e.startBudget()
	e.fill(e.keys, keys)
	e.fill(e.argv, argv)
	e.state.Push(s.main)
	if failed := e.protect(0); failed != nil {
		return e.failureReply(failed, s.SHA), nil
	}
	return e.toReply(e.state.Get(1), 0), nil
}

// Spent is the work that the last Run used, with what its commands charged.
func (e *Engine) Spent() int { return e.spent }

func (e *Engine) fill(t *table, items []string) {
	for _, item := range items {
		e.noteLength(len(item))
		t.size++
		t.RawSetInt(t.size, lua.LString(item))
	}
}

// finish drops all that the script left behind.
func (e *Engine) finish(s *Script) {
	if len(s.main.Proto.FunctionPrototypes) > 0 {
		e.stateBytes += len(s.Source) * compiledBytesPerByte
	}
	if e.stateBytes += e.allocated; e.stopped != nil || e.stateBytes > maxStateBytes {
		defer func() { e.state = nil }()
	} else {
		e.state.SetTop(0)
	}
	e.stopCoroutines()
	e.keys.empty()
	e.argv.empty()
	if cap(e.args) > codegen.DenseItems {
		e.args = nil
	}
	clear(e.args[:cap(e.args)])
	e.spent = e.worked + e.interval - e.untilAudit
	e.run = run{}
}
