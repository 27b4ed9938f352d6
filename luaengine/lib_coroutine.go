package luaengine

import (
	"errors"
	"iter"

	lua "github.com/yuin/gopher-lua"
)

func coroutineLibrary() library {
	return library{
		"create": func(e *Engine) int { return e.push(e.newCoroutine().state) },
		"status": func(e *Engine) int { return e.push(e.substring(e.coroutineArg().status)) },
		"resume": coroutineResume, "running": coroutineRunning, "wrap": coroutineWrap, "yield": coroutineYield,
	}
}

// A coroutine has small stacks, and is billed for their full size while it lives.
const (
	coroutineFrames = 200
	coroutineSlots  = 4096
	coroutineBytes  = 128 << 10
	deadBytes       = 24 << 10
)

// coroutine runs on a state and a goroutine of its own, in turn with the script's. gopher-lua's own
// coroutines escape the budget.
type coroutine struct {
	state    *lua.LState
	status   string
	nesting  int          // at which it may yield
	transfer []lua.LValue // arguments or results, on their way in or out
	failed   *failure
	resume   func() (struct{}, bool)
	yield    func(struct{}) bool
	stop     func()
}

func (e *Engine) newCoroutine() *coroutine {
	body, ok := e.arg(1).(*lua.LFunction)
	e.checkArg(ok && !body.IsG, 1, "Lua function expected")
	e.Charge(0, coroutineBytes-deadBytes)
	e.allocate(deadBytes)
	c := &coroutine{state: e.newState(coroutineFrames, coroutineSlots), status: "suspended"}
	c.resume, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		e.push(body)
		e.state.Insert(e.function(func(e *Engine) int {
			c.nesting = e.nesting + 1
			e.invoke(e.push(c.transfer...), lua.MultRet)
			c.transfer = e.takeArgs(1)
			return 0
		}), 1)
		c.failed = e.protect(1)
	})
	if e.coroutines == nil {
		e.coroutines = map[*lua.LState]*coroutine{}
	}
	e.coroutines[c.state] = c
	return c
}

// takeArgs removes the arguments from first on.
func (e *Engine) takeArgs(first int) []lua.LValue {
	values := make([]lua.LValue, e.argCount()-first+1)
	e.spend(2 * len(values))
	for i := range values {
		values[i] = e.arg(first + i)
	}
	e.state.SetTop(0)
	return values
}

func (e *Engine) coroutineArg() *coroutine {
	state, ok := e.arg(1).(*lua.LState)
	e.checkArg(ok, 1, "coroutine expected")
	return e.coroutines[state]
}

// switchTo runs c until it yields or ends, and pushes its results; or else returns its error.
func (e *Engine) switchTo(c *coroutine, args []lua.LValue) lua.LValue {
	const switchWork = 30
	if c.status != "suspended" {
		return e.text("cannot resume " + c.status + " coroutine")
	}
	e.spend(switchWork)
	outer, state, nesting := e.coroutine, e.state, e.nesting
	if outer != nil {
		outer.status = "normal"
		defer func() { outer.status = "running" }()
	}
	c.status, c.transfer = "running", args
	e.coroutine, e.state = c, c.state
	_, alive := c.resume()
	e.coroutine, e.state, e.nesting = outer, state, nesting
	if c.status = "suspended"; !alive {
		c.status = "dead"
		e.allocated -= coroutineBytes - deadBytes
	}
	if c.failed != nil {
		return c.failed.value
	}
	e.push(c.transfer...)
	return nil
}

func coroutineResume(e *Engine) int {
	if problem := e.switchTo(e.coroutineArg(), e.takeArgs(2)); problem != nil {
		return e.push(lua.LFalse, problem)
	}
	return e.succeeded()
}

func coroutineWrap(e *Engine) int {
	c := e.newCoroutine()
	return e.push(e.function(func(e *Engine) int {
		if problem := e.switchTo(c, e.takeArgs(1)); problem != nil {
			if message, ok := e.toText(problem); ok {
				e.fail(message)
			}
			e.raise(problem)
		}
		return e.argCount()
	}))
}

func coroutineYield(e *Engine) int {
	c := e.coroutine
	if c == nil || e.nesting != c.nesting {
		e.failOperation("attempt to yield across metamethod/C-call boundary")
	}
	c.transfer = e.takeArgs(1)
	if !c.yield(struct{}{}) {
		e.stop(errScriptEnded)
	}
	c.nesting = e.nesting
	return e.push(c.transfer...)
}

func coroutineRunning(e *Engine) int {
	if e.coroutine == nil {
		return e.push(lua.LNil)
	}
	return e.push(e.coroutine.state)
}

var errScriptEnded = errors.New("the script has ended")

// stopCoroutines ends the goroutines of those that are still suspended.
func (e *Engine) stopCoroutines() {
	for _, c := range e.coroutines {
		func() {
			defer func() { _ = recover() }() // the stop that unwinds it
			c.stop()
		}()
	}
}
