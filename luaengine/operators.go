package luaengine

import (
	"math"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/codegen"
)

// builtin is a function written in Go. It pushes its results and returns their count.
type builtin func(e *Engine) int

// helpers are the operations that generated code does not leave to gopher-lua.
func helpers() [codegen.HelperCount]builtin {
	return [...]builtin{
		codegen.Get: opGet, codegen.Set: opSet, codegen.NewTable: opNewTable, codegen.SetItems: opSetItems,
		codegen.NewArg: opNewArg, codegen.NewClosure: opNewClosure, codegen.Concat: opConcat,
		codegen.Length: opLength, codegen.ForBound: opForBound, codegen.Negate: opNegate,
		codegen.Multiply: arithmetic("__mul", func(a, b float64) float64 { return a * b }),
		codegen.Divide:   arithmetic("__div", func(a, b float64) float64 { return a / b }),
		codegen.Modulo:   arithmetic("__mod", func(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) }),
		codegen.Power:    arithmetic("__pow", power),
	}
}

// stringArithmetic are metamethods of all strings. They run before gopher-lua would coerce a string
// by Go's syntax, where "010" is 8.
func stringArithmetic() map[string]builtin {
	return map[string]builtin{
		"__add": arithmetic("__add", func(a, b float64) float64 { return a + b }),
		"__sub": arithmetic("__sub", func(a, b float64) float64 { return a - b }),
	}
}

func opNegate(e *Engine) int {
	v := e.arg(1)
	if n, ok := e.toNumber(v); ok {
		return e.pushNumber(-n)
	}
	handler := e.event(v, "__unm")
	if handler == lua.LNil {
		e.failOperand(arithmeticVerb, v, 0)
	}
	return e.push(e.apply(handler, v, v))
}

const arithmeticVerb = "perform arithmetic on"

func arithmetic(event string, compute func(a, b float64) float64) builtin {
	return func(e *Engine) int {
		left, right := e.arg(1), e.arg(2)
		a, leftOK := e.toNumber(left)
		b, rightOK := e.toNumber(right)
		if leftOK && rightOK {
			return e.pushNumber(compute(a, b))
		}
		handler := e.eitherEvent(left, right, event)
		if handler == lua.LNil && leftOK {
			e.failOperand(arithmeticVerb, right, 1)
		} else if handler == lua.LNil {
			e.failOperand(arithmeticVerb, left, 0)
		}
		return e.push(e.apply(handler, left, right))
	}
}

// event is a table's metamethod, or nil.
func (e *Engine) event(v lua.LValue, name string) lua.LValue {
	if t, ok := v.(*lua.LTable); ok {
		if meta, ok := t.Metatable.(*lua.LTable); ok {
			return meta.RawGetString(name)
		}
	}
	return lua.LNil
}

func (e *Engine) eitherEvent(left, right lua.LValue, name string) lua.LValue {
	if handler := e.event(left, name); handler != lua.LNil {
		return handler
	}
	return e.event(right, name)
}

// maxChain is Lua's limit on a chain of __index or __newindex tables.
const maxChain = 100

// failIndex names the object only at the start of a chain.
func (e *Engine) failIndex(object lua.LValue, link int) { e.failOperand("index", object, 2*link) }

func opGet(e *Engine) int { return e.push(e.index(e.arg(1), e.arg(2))) }

func (e *Engine) index(object, key lua.LValue) lua.LValue {
	for link := range maxChain {
		t, ok := asTable(object)
		if !ok {
			if object.Type() != lua.LTString {
				e.failIndex(object, link)
			}
			return e.get(e.stringLibrary, key)
		}
		if v := e.get(t, key); v != lua.LNil {
			return v
		}
		handler := e.event(object, "__index")
		if handler == lua.LNil {
			return lua.LNil
		}
		if handler.Type() == lua.LTFunction {
			return e.apply(handler, object, key)
		}
		e.spend(callWork)
		object = handler
	}
	e.failOperation("loop in gettable")
	return nil
}

func opSet(e *Engine) int {
	object, key, v := e.arg(1), e.arg(2), e.arg(3)
	for link := range maxChain {
		t, ok := asTable(object)
		if !ok {
			e.failIndex(object, link)
		}
		handler := e.event(object, "__newindex")
		if handler == lua.LNil || e.get(t, key) != lua.LNil {
			e.set(t, key, v)
			return 0
		}
		if handler.Type() == lua.LTFunction {
			e.apply(handler, object, key, v)
			return 0
		}
		e.spend(callWork)
		object = handler
	}
	e.failOperation("loop in settable")
	return 0
}

// argsAsList makes a table of the arguments.
func (e *Engine) argsAsList() *table {
	t := e.newTable(e.argCount())
	for t.size < e.argCount() {
		t.size++
		t.RawSetInt(t.size, e.arg(t.size))
	}
	return t
}

func opNewTable(e *Engine) int { return e.push(e.argsAsList().value()) }

func opNewArg(e *Engine) int {
	t := e.argsAsList()
	e.set(t, lua.LString("n"), e.integer(t.size))
	return e.push(t.value())
}

func opSetItems(e *Engine) int {
	t, i := e.tableArg(), e.intArg(2)
	for n := 3; n <= e.argCount(); n, i = n+1, i+1 {
		if i > t.size {
			e.extend(t, e.arg(n))
		} else {
			t.RawSetInt(i, e.arg(n))
		}
	}
	return 0
}

func opNewClosure(e *Engine) int {
	e.allocate(closureBytes + e.intArg(1)*upvalueBytes)
	return 0
}

func opLength(e *Engine) int {
	if s, ok := e.arg(1).(lua.LString); ok {
		return e.pushInt(len(s))
	}
	t, ok := asTable(e.arg(1))
	if !ok {
		e.failOperand("get length of", e.arg(1), 0)
	}
	return e.pushInt(t.length())
}

func opForBound(e *Engine) int {
	if n, ok := e.toNumber(e.arg(1)); ok {
		return e.pushNumber(n)
	}
	return 1 // the argument, for the loop to refuse
}

// less is "<", for table.sort.
func (e *Engine) less(left, right lua.LValue) bool {
	switch a := left.(type) {
	case lua.LNumber:
		if b, ok := right.(lua.LNumber); ok {
			return a < b
		}
	case lua.LString:
		if b, ok := right.(lua.LString); ok {
			e.spend(1 + min(len(a), len(b))/copiedPerUnit)
			return a < b
		}
	}
	handler := e.event(left, "__lt")
	if handler == lua.LNil || handler != e.event(right, "__lt") {
		e.failOperation(notComparable(left, right))
	}
	return lua.LVAsBool(e.apply(handler, left, right))
}
