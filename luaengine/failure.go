package luaengine

import (
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/codegen"
	"github.com/lockserver/lockserver/resp"
)

// failure is a Lua error. Go code raises one by panicking with it.
type failure struct {
	value lua.LValue
	at    frame // the innermost function of the script
}

func (e *Engine) raise(v lua.LValue) { panic(&failure{value: v}) }

func (e *Engine) raiseText(message string) { e.raise(e.text(message)) }

// fail raises an error of a library function, at its caller's line.
func (e *Engine) fail(message string) { e.raiseText(e.caller(1).where() + message) }

// failOperation raises an error of the language. Inside a library function that has no line.
func (e *Engine) failOperation(message string) { e.raiseText(e.caller(0).where() + message) }

// failOperand reports a value of the wrong type, by the name that the source gives it.
func (e *Engine) failOperand(verb string, v lua.LValue, operand int) {
	e.failOperation(wrongType(verb, v.Type().String(), e.caller(0).name(operand)))
}

func wrongType(verb, typeName string, name codegen.Name) string {
	if name.Kind == "" {
		return fmt.Sprintf("attempt to %s a %s value", verb, typeName)
	}
	return fmt.Sprintf("attempt to %s %s '%s' (a %s value)", verb, name.Kind, name.Name, typeName)
}

func notComparable(left, right lua.LValue) string {
	if left.Type() == right.Type() {
		return fmt.Sprintf("attempt to compare two %s values", left.Type())
	}
	return fmt.Sprintf("attempt to compare %s with %s", left.Type(), right.Type())
}

func internalError(caught any) error {
	return fmt.Errorf("ERR script hit an internal error and was undone: %v", caught)
}

// frame is a level of the stack. Its Site is set if it is a Lua function that has started.
type frame struct {
	codegen.Site
	function *lua.LFunction // nil past the bottom, or where a tail call was
}

func (e *Engine) frameAt(level int) frame {
	info, ok := e.state.GetStack(level)
	if !ok {
		return frame{}
	}
	info.CurrentLine = -1
	v, _ := e.state.GetInfo("fSl", info, lua.LNil)
	if info.What == "main" { // the guard at the bottom, which gopher-lua also gives for a tail call
		return frame{}
	}
	f := frame{function: v.(*lua.LFunction)}
	if info.CurrentLine >= 0 {
		f.Site = codegen.Site{Proto: f.function.Proto, PC: info.CurrentLine}
	}
	return f
}

// caller is a level of the stack as Lua counts them: 0 is the running function.
func (e *Engine) caller(level int) frame {
	for i := 0; ; i++ {
		e.worked += i
		f := e.frameAt(i)
		if e.hidden[f.function] {
			continue
		}
		if level--; level < 0 || f.function == nil {
			return f
		}
	}
}

func (f frame) where() string {
	if f.Proto == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", shortName(f.ChunkName(), runtimeNameBytes), f.Line())
}

func (f frame) name(operand int) codegen.Name {
	if f.Proto == nil {
		return codegen.Name{}
	}
	return f.Name(operand)
}

// maxNesting is Lua's limit on calls from C back into Lua.
const maxNesting = 200

// invoke calls the function below the top args values of the stack.
func (e *Engine) invoke(args, results int) {
	if e.nesting++; e.nesting > maxNesting {
		e.failOperation("C stack overflow")
	}
	e.spend(callWork)
	if callee := e.state.Get(-args - 1); !e.callable(callee) {
		e.failOperation(wrongType("call", callee.Type().String(), codegen.Name{}))
	}
	e.state.Call(args, results)
	e.nesting--
}

func (e *Engine) callable(v lua.LValue) bool {
	return v.Type() == lua.LTFunction || e.event(v, "__call").Type() == lua.LTFunction
}

// apply calls a function for one result.
func (e *Engine) apply(function lua.LValue, args ...lua.LValue) lua.LValue {
	e.state.Push(function)
	return e.invokeForOne(e.push(args...))
}

func (e *Engine) invokeForOne(args int) lua.LValue {
	e.invoke(args, 1)
	result := e.state.Get(-1)
	e.state.Pop(1)
	return result
}

// protect is invoke for all results, and returns a Lua error instead of raising it. It does not
// catch a stop.
func (e *Engine) protect(args int) *failure {
	state, nesting := e.state, e.nesting
	state.Insert(e.guard, state.GetTop()-args)
	e.failure = nil
	err := state.PCall(args+1, lua.MultRet, nil)
	if e.stopped != nil {
		panic(e.stopped)
	}
	if err == nil {
		return nil
	}
	e.nesting = nesting
	e.spend(errorWork)
	if e.failure == nil { // no room for the guard's frame, and PCall has built a traceback
		e.spend(maxFrames * maxFrames / 8)
		return &failure{value: lua.LString("stack overflow")}
	}
	defer func() { e.failure = nil }()
	return e.failure
}

// guard runs under PCall, to see each error while the Lua stack is still as it was.
func guard(e *Engine) int {
	defer func() {
		if caught := recover(); caught != nil {
			if e.stopped == nil {
				e.failure = e.explain(caught)
			}
			// Given no trace, PCall builds one, in time quadratic in the depth.
			panic(&lua.ApiError{Object: lua.LNil, StackTrace: "none"})
		}
	}()
	e.invoke(e.state.GetTop()-1, lua.MultRet)
	return e.state.GetTop()
}

// explain turns any panic into a Lua error, or else into a stop.
func (e *Engine) explain(caught any) *failure {
	at := e.caller(0)
	starting := at.function != nil && !at.function.IsG && at.Proto == nil
	if at.Proto == nil {
		at = e.caller(1)
	}
	switch caught := caught.(type) {
	case *failure:
		caught.at = at
		return caught
	case *lua.ApiError:
		return &failure{lua.LString(at.where() + e.reword(caught.Object.String())), at}
	}
	if starting { // gopher-lua panics as it words the error for a frame that it has no slots for
		return &failure{lua.LString(at.where() + "stack overflow"), at}
	}
	e.Abort(internalError(caught))
	return nil
}

// reword gives Lua's text for an error of gopher-lua's machine, from the instruction that failed.
func (e *Engine) reword(message string) string {
	site := e.frameAt(0).Site
	switch {
	case strings.HasSuffix(message, "overflow") || site.Proto == nil:
		return "stack overflow"
	case strings.HasSuffix(message, "recursions in gettable"):
		return "loop in gettable"
	}
	op, a, b, c := site.Decode()
	operand := func(x int) lua.LValue { return site.Value(e.state, x) }
	blame := func(verb string, x, index int) string {
		return wrongType(verb, operand(x).Type().String(), site.Name(index))
	}
	switch op {
	case lua.OP_GETTABLE:
		object, name := operand(b), site.Name(0)
		for object.Type() == lua.LTTable {
			object, name = e.event(object, "__index"), codegen.Name{}
		}
		return wrongType("index", object.Type().String(), name)
	case lua.OP_CALL, lua.OP_TAILCALL:
		return blame("call", a, 0)
	case lua.OP_TFORLOOP:
		return wrongType("call", operand(a).Type().String(), codegen.Name{})
	case lua.OP_LT, lua.OP_LE:
		return notComparable(operand(b), operand(c))
	case lua.OP_FORPREP, lua.OP_FORLOOP:
		for i, bound := range []string{"initial value", "limit", "step"} {
			if operand(a+i).Type() != lua.LTNumber {
				return "'for' " + bound + " must be a number"
			}
		}
	}
	if operand(b).Type() == lua.LTNumber {
		return blame(arithmeticVerb, c, 1)
	}
	return blame(arithmeticVerb, b, 0)
}

// failureReply is the reply to a script that ended in an error.
func (e *Engine) failureReply(f *failure, sha string) resp.Value {
	message := "ERR unknown error"
	if t, ok := asTable(f.value); !ok {
		message = "ERR " + e.describe(f.value)
	} else if text, ok := e.toText(t.RawGetString("err")); ok {
		message = text
	}
	message = untilNUL(message)
	if f.at.Proto != nil {
		message += fmt.Sprintf(" script: %s, on %s:%d.", sha, untilNUL(f.at.ChunkName()), f.at.Line())
	}
	return errorReply(message)
}
