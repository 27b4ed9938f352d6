package luaengine

import (
	"fmt"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/number"
)

func baseLibrary() library {
	return library{
		"assert": baseAssert, "error": baseError, "pcall": basePCall, "xpcall": baseXPCall,
		"getmetatable": baseGetMetatable, "setmetatable": baseSetMetatable,
		"load": baseLoad, "loadstring": baseLoadString, "next": baseNext, "select": baseSelect,
		"tonumber": baseToNumber, "tostring": baseToString, "unpack": baseUnpack,
		"rawequal": baseRawEqual, "rawset": baseRawSet, "collectgarbage": baseCollectGarbage,
		"rawget": func(e *Engine) int { return e.push(e.get(e.tableArg(), e.anyArg(2))) },
		"pairs":  func(e *Engine) int { return e.push(e.nextPair, e.tableArg().value(), lua.LNil) },
		"ipairs": func(e *Engine) int { return e.push(e.nextItem, e.tableArg().value(), e.integer(0)) },
		"type":   func(e *Engine) int { return e.push(e.substring(e.anyArg(1).Type().String())) },
		"gcinfo": func(e *Engine) int { return e.pushInt(e.allocated >> 10) },
	}
}

func baseAssert(e *Engine) int {
	if lua.LVIsFalse(e.anyArg(1)) {
		e.fail(untilNUL(optional(e, 2, e.stringArg, "assertion failed!")))
	}
	return e.argCount()
}

func baseError(e *Engine) int {
	level := optional(e, 2, e.intArg, 1)
	if message, ok := e.toText(e.arg(1)); ok && level > 0 {
		e.raiseText(e.caller(level).where() + message)
	}
	e.raise(e.arg(1))
	return 0
}

// succeeded returns true and all that is on the stack.
func (e *Engine) succeeded() int {
	e.state.Insert(lua.LTrue, 1)
	e.spend(e.argCount())
	return e.argCount()
}

// basePCall is Redis's pcall, which gives the text of an error such as {err="..."}.
func basePCall(e *Engine) int {
	e.anyArg(1)
	failed := e.protect(e.argCount() - 1)
	if failed == nil {
		return e.succeeded()
	}
	if t, ok := asTable(failed.value); ok && lua.LVCanConvToString(t.RawGetString("err")) {
		return e.push(lua.LFalse, t.RawGetString("err"))
	}
	return e.push(lua.LFalse, failed.value)
}

// baseXPCall runs the handler once the stack is unwound; with no debug library that does not show.
func baseXPCall(e *Engine) int {
	handler := e.anyArg(2)
	e.state.SetTop(1)
	failed := e.protect(0)
	if failed == nil {
		return e.succeeded()
	}
	for tries := 0; tries < maxNesting && handler.Type() == lua.LTFunction; tries++ { // it handles its own errors too
		e.push(handler, failed.value)
		if failed = e.protect(1); failed == nil {
			return e.push(lua.LFalse, e.arg(1))
		}
	}
	return e.push(lua.LFalse, lua.LString("error in error handling"))
}

func baseGetMetatable(e *Engine) int {
	if e.anyArg(1).Type() == lua.LTString {
		return e.push(e.stringMeta.value())
	}
	return e.push(e.state.GetMetatable(e.arg(1)))
}

func baseSetMetatable(e *Engine) int {
	t, meta := e.tableArg(), e.arg(2)
	e.checkArg(e.argCount() >= 2 && (meta == lua.LNil || meta.Type() == lua.LTTable), 2, "nil or table expected")
	if e.event(t.value(), "__metatable") != lua.LNil {
		e.fail("cannot change a protected metatable")
	}
	e.checkWritable(t)
	t.Metatable = meta
	return e.push(t.value())
}

func baseRawEqual(e *Engine) int {
	if s, ok := e.anyArg(1).(lua.LString); ok {
		e.spend(len(s) / copiedPerUnit)
	}
	return e.pushBool(e.arg(1) == e.anyArg(2))
}

func baseRawSet(e *Engine) int {
	e.set(e.tableArg(), e.anyArg(2), e.anyArg(3))
	return e.push(e.arg(1))
}

func baseNext(e *Engine) int {
	k, v := e.next(e.tableArg(), e.arg(2))
	if k == lua.LNil {
		return e.push(k)
	}
	return e.push(k, v)
}

func nextItem(e *Engine) int {
	i := e.intArg(2) + 1
	if v := e.tableArg().item(i); v != lua.LNil {
		return e.push(e.integer(i), v)
	}
	return 0
}

func baseSelect(e *Engine) int {
	count := e.argCount() - 1
	if s, ok := e.arg(1).(lua.LString); ok && strings.HasPrefix(string(s), "#") {
		return e.pushInt(count)
	}
	from := e.intArg(1)
	if from < 0 {
		from += count + 1
	}
	e.checkArg(from >= 1, 1, "index out of range")
	return max(count-from+1, 0)
}

func baseUnpack(e *Engine) int {
	t := e.tableArg()
	first, last := optional(e, 2, e.intArg, 1), optional(e, 3, e.intArg, t.length())
	count := max(last-first+1, 0)
	e.needRoom(count, "too many results to unpack")
	for i := first; i <= last; i++ {
		e.push(t.item(i))
	}
	return count
}

func baseToNumber(e *Engine) int {
	var n float64
	var ok bool
	if base := optional(e, 2, e.intArg, 10); base == 10 {
		n, ok = e.toNumber(e.anyArg(1))
	} else {
		s := e.stringArg(1)
		e.checkArg(2 <= base && base <= 36, 2, "base out of range")
		e.spend(len(s))
		n, ok = number.ParseBase(s, base)
	}
	if !ok {
		return e.push(lua.LNil)
	}
	return e.pushNumber(n)
}

func baseToString(e *Engine) int {
	v := e.anyArg(1)
	if handler := e.event(v, "__tostring"); handler != lua.LNil {
		return e.push(e.apply(handler, v))
	}
	if v.Type() == lua.LTString {
		return e.push(v)
	}
	return e.push(e.text(e.describe(v)))
}

func baseLoadString(e *Engine) int {
	source := e.stringArg(1)
	return e.pushChunk(source, optional(e, 2, e.stringArg, source))
}

func baseLoad(e *Engine) int {
	name := optional(e, 2, e.stringArg, "=(load)")
	reader, source := e.typedArg(1, lua.LTFunction), buffer{e: e}
	for {
		e.state.SetTop(0)
		e.push(reader)
		if failed := e.protect(0); failed != nil {
			return e.push(lua.LNil, failed.value)
		}
		piece, ok := e.toText(e.arg(1))
		if !ok && e.arg(1) != lua.LNil {
			return e.push(lua.LNil, e.text(e.caller(1).where()+"reader function must return a string"))
		}
		if piece == "" {
			return e.pushChunk(source.b.String(), name)
		}
		source.add(piece)
	}
}

// pushChunk compiles under the same limits as a script, and bills for that.
func (e *Engine) pushChunk(source, name string) int {
	const leastBytes = 16
	if len(source) > e.limits.SourceBytes {
		return e.push(lua.LNil, e.text(fmt.Sprintf("chunk is over the source limit of %d bytes", e.limits.SourceBytes)))
	}
	e.allocate((leastBytes + len(source)) * compiledBytesPerByte)
	e.spend((leastBytes + len(source)) * compileWork)
	function, err := e.load(source, name)
	if err != nil {
		return e.push(lua.LNil, e.text(err.Error()))
	}
	return e.push(function)
}

// baseCollectGarbage never runs Go's collector, which would stall the whole server.
func baseCollectGarbage(e *Engine) int {
	const defaultSetting = 200
	if e.arg(1) == lua.LNil {
		return e.pushInt(0)
	}
	switch e.choiceArg(1, "stop", "restart", "collect", "count", "step", "setpause", "setstepmul") {
	case "count":
		return e.pushNumber(float64(e.allocated) / 1024)
	case "step":
		return e.pushBool(false)
	case "setpause", "setstepmul":
		return e.pushInt(defaultSetting)
	}
	return e.pushInt(0)
}

func osClock(e *Engine) int { return e.pushNumber(time.Since(e.created).Seconds()) }
