// Package luaengine runs Redis's Lua 5.1 on gopher-lua. It is handed a function that runs a
// command, and knows nothing of commands or the store.
package luaengine

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"

	"github.com/lockserver/lockserver/resp"
)

// Limits bound one script. A zero field takes its default.
type Limits struct {
	SourceBytes int // length of the source
	Work        int // units of work in one run; a unit is about 10 ns
	MemoryBytes int // bytes allocated in one run
	Depth       int // nesting of the source, and of the reply
}

// DefaultLimits allow about 250 ms of work.
func DefaultLimits() Limits {
	return Limits{SourceBytes: 1 << 20, Work: 25_000_000, MemoryBytes: 128 << 20, Depth: 200}
}

// CallFunc runs one command for redis.call. The slice is valid only during the call.
type CallFunc func(args []string) resp.Value

// Engine compiles and runs scripts, for one goroutine at a time.
type Engine struct {
	state   *lua.LState
	call    CallFunc
	work    int
	limits  Limits
	stopped error
}

// New makes an engine.
func New(limits Limits) *Engine {
	e := &Engine{state: lua.NewState(), limits: limits}
	redis := e.state.NewTable()
	for name, raise := range map[string]bool{"call": true, "pcall": false} {
		redis.RawSetString(name, e.state.NewFunction(func(l *lua.LState) int {
			args := make([]string, l.GetTop())
			for i := range args {
				args[i] = l.CheckString(i + 1)
			}
			reply := e.call(args)
			if e.stopped != nil || raise && reply.IsError() {
				l.Error(e.toLua(reply), 0)
			}
			l.Push(e.toLua(reply))
			return 1
		}))
	}
	e.state.SetGlobal("redis", redis)
	return e
}

// Compile compiles a script. The text of an error is the reply to send.
func (e *Engine) Compile(source string) (*Script, error) {
	flags, body, err := cutShebang(source)
	if err != nil {
		return nil, err
	}
	var proto *lua.FunctionProto
	chunk, err := parse.Parse(strings.NewReader(body), "user_script")
	if err == nil {
		coerceBounds(reflect.ValueOf(chunk))
		proto, err = lua.Compile(chunk, "user_script")
	}
	if err != nil {
		return nil, fmt.Errorf("ERR Error compiling script (new function): %s", strings.TrimSpace(err.Error()))
	}
	return &Script{SHA(source), strings.Clone(source), flags, e.state.NewFunctionFromProto(proto)}, nil
}

func coerceBounds(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		coerceBounds(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			coerceBounds(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			coerceBounds(v.Field(i))
		}
		if loop, ok := v.Addr().Interface().(*ast.NumberForStmt); ok {
			for _, bound := range []*ast.Expr{&loop.Init, &loop.Limit} {
				*bound = &ast.ArithmeticOpExpr{Operator: "+", Lhs: *bound, Rhs: &ast.NumberExpr{Value: "0"}}
			}
		}
	}
}

// Run runs a script for a client that speaks protocol. A script's own error is an error Value, and
// its writes stay. A non-nil error means a limit or Abort: undo the script and reply with the text.
func (e *Engine) Run(s *Script, keys, argv []string, _ resp.Protocol, call CallFunc) (resp.Value, error) {
	e.call, e.stopped, e.work = call, nil, 0
	e.state.SetGlobal("KEYS", e.toLua(resp.Array(resp.Bulks(keys...)...)))
	e.state.SetGlobal("ARGV", e.toLua(resp.Array(resp.Bulks(argv...)...)))
	defer e.state.SetTop(0)
	e.state.Push(s.main)
	var failure *lua.ApiError
	if errors.As(e.state.PCall(0, 1, nil), &failure) {
		reply := toReply(failure.Object)
		if !reply.IsError() {
			reply = resp.Error("ERR " + failure.Object.String())
		}
		return resp.Errorf("%s script: %s, on @user_script:1.", reply.Str, s.SHA), e.stopped
	}
	return toReply(e.state.Get(-1)), e.stopped
}

// Charge bills the running script for a command. It returns; the script stops once call does.
func (e *Engine) Charge(work, bytes int) { e.work += work + bytes/16 }

// Abort stops the running script, uncatchably, once call returns. Run then returns err.
func (e *Engine) Abort(err error) { e.stopped = err }

func (e *Engine) toLua(v resp.Value) lua.LValue {
	switch v.Kind {
	case resp.KindNull, resp.KindNullArray:
		return lua.LFalse
	case resp.KindInt, resp.KindBool:
		return lua.LNumber(v.Int)
	case resp.KindBulk:
		return lua.LString(v.Str)
	case resp.KindDouble:
		return lua.LString(resp.FormatDouble(v.Float))
	}
	t := e.state.CreateTable(len(v.Elems), 0)
	switch v.Kind {
	case resp.KindStatus:
		t.RawSetString("ok", lua.LString(v.Str))
	case resp.KindError:
		t.RawSetString("err", lua.LString(v.Str))
	}
	for _, elem := range v.Elems {
		t.Append(e.toLua(elem))
	}
	return t
}

func toReply(v lua.LValue) resp.Value {
	switch v := v.(type) {
	case lua.LString:
		return resp.Bulk(string(v))
	case lua.LNumber:
		return resp.Int(int64(v))
	case lua.LBool:
		if v {
			return resp.Int(1)
		}
	case *lua.LTable:
		if s, ok := v.RawGetString("err").(lua.LString); ok {
			return resp.Error(string(s))
		}
		if s, ok := v.RawGetString("ok").(lua.LString); ok {
			return resp.Status(string(s))
		}
		var elems []resp.Value
		for i := 1; v.RawGetInt(i) != lua.LNil; i++ {
			elems = append(elems, toReply(v.RawGetInt(i)))
		}
		return resp.Array(elems...)
	}
	return resp.Null
}
