package luaengine

import (
	"maps"
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/codegen"
)

// sandbox is what every script starts from. All of it is read-only but KEYS and ARGV, which are
// emptied after each run. None of gopher-lua's libraries is opened.
type sandbox struct {
	globals       *table
	keys, argv    *table
	stringLibrary *table
	stringMeta    *table // what getmetatable("") shows
	stringEvents  *table // what the machine uses
	null          lua.LValue
	guard         *lua.LFunction
	nextPair      *lua.LFunction // the iterator of pairs
	nextItem      *lua.LFunction // the iterator of ipairs
}

// library is the functions of a library, by name.
type library map[string]builtin

// constants is its other fields.
type constants map[string]lua.LValue

func (e *Engine) function(f builtin) *lua.LFunction {
	return &lua.LFunction{IsG: true, GFunction: func(*lua.LState) int {
		e.worked += builtinWork
		return f(e)
	}}
}

func (e *Engine) hiddenFunction(f builtin) *lua.LFunction {
	function := e.function(f)
	e.hidden[function] = true
	return function
}

// freeze builds a read-only table. Its keys are sorted, so that pairs always gives one order.
func (e *Engine) freeze(functions library, fields constants) *table {
	all := constants{}
	maps.Copy(all, fields)
	for name, f := range functions {
		all[name] = e.function(f)
	}
	t := makeTable(0)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		t.RawSetString(name, all[name])
	}
	t.added, t.readOnly = len(all), true
	return t
}

func (e *Engine) buildSandbox() {
	e.null = &lua.LUserData{Metatable: lua.LNil}
	e.guard = e.hiddenFunction(guard)
	e.nextPair, e.nextItem = e.function(baseNext), e.function(nextItem)
	e.keys, e.argv = makeTable(0), makeTable(0)
	e.keys.dense, e.argv.dense = true, true

	e.stringLibrary = e.freeze(stringLibrary(), nil)
	events := constants{"__index": e.stringLibrary.value()}
	e.stringMeta = e.freeze(nil, events)
	for name, f := range stringArithmetic() {
		events[name] = e.hiddenFunction(f)
	}
	e.stringEvents = e.freeze(nil, events)

	redis := e.freeze(redisLibrary(), redisConstants())
	e.globals = e.freeze(baseLibrary(), constants{
		"_VERSION":  lua.LString("Lua 5.1"),
		"KEYS":      e.keys.value(),
		"ARGV":      e.argv.value(),
		"redis":     redis.value(),
		"string":    e.stringLibrary.value(),
		"table":     e.freeze(tableLibrary(), nil).value(),
		"math":      e.freeze(mathLibrary(), constants{"huge": lua.LNumber(math.Inf(1)), "pi": lua.LNumber(math.Pi)}).value(),
		"os":        e.freeze(library{"clock": osClock}, nil).value(),
		"coroutine": e.freeze(coroutineLibrary(), nil).value(),
		"bit":       e.freeze(bitLibrary(), nil).value(),
		"struct":    e.freeze(structLibrary(), nil).value(),
		"cjson":     e.jsonLibrary(e.sharedJSONOptions).value(),
		"cmsgpack":  e.freeze(msgpackLibrary(), msgpackConstants()).value(),
	})
	e.globals.RawSetString("_G", e.globals.value())
	e.globals.Metatable = e.freeze(library{"__index": missingGlobal}, nil).value()

	e.runtime = codegen.Runtime{
		Globals: &e.globals.LTable,
		Frozen:  func(v *lua.LTable) bool { t, _ := asTable(v); return t.readOnly },
		Dense:   func(v *lua.LTable) bool { t, _ := asTable(v); return t.dense },
		Quiet:   map[lua.LValue]lua.LValue{redis.RawGetString("call"): e.function(redisCallQuietly)},
	}
	for i, helper := range helpers() {
		e.runtime.Helpers[i] = e.hiddenFunction(helper)
	}
}

func missingGlobal(e *Engine) int {
	name, ok := e.toText(e.arg(2))
	if !ok {
		e.fail("Second argument to luaProtectedTableError must be a string or number")
	}
	e.fail("Script attempted to access nonexistent global variable '" + untilNUL(name) + "'")
	return 0
}
