package luaengine

import (
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/number"
	"github.com/lockserver/lockserver/resp"
)

// toLua converts a command's reply, as it would look in the protocol that the script has chosen.
func (e *Engine) toLua(v *resp.Value) lua.LValue {
	switch v.Kind {
	case resp.KindInt:
		return e.integer(int(v.Int))
	case resp.KindBulk:
		return e.text(v.Str)
	case resp.KindStatus:
		return e.record("ok", e.text(v.Str))
	case resp.KindError:
		return e.record("err", e.text(v.Str))
	case resp.KindArray, resp.KindPush:
		return e.listOf(v.Elems)
	}
	if e.protocol == resp.RESP3 {
		return e.toLua3(v)
	}
	switch v.Kind {
	case resp.KindNull, resp.KindNullArray:
		return lua.LFalse
	case resp.KindBool:
		return e.integer(int(v.Int))
	case resp.KindDouble:
		e.spend(convertWork)
		return e.text(resp.FormatDouble(v.Float))
	case resp.KindBigNumber:
		return e.text(v.Str)
	case resp.KindVerbatim:
		return e.text(v.Str[verbatimFormatBytes+1:])
	}
	return e.listOf(v.Elems)
}

// verbatimFormatBytes is the length of the format, such as "txt", before the colon of a verbatim string.
const verbatimFormatBytes = 3

func (e *Engine) toLua3(v *resp.Value) lua.LValue {
	switch v.Kind {
	case resp.KindNull, resp.KindNullArray:
		return lua.LNil
	case resp.KindBool:
		return lua.LBool(v.Int != 0)
	case resp.KindDouble:
		return e.record("double", lua.LNumber(v.Float))
	case resp.KindBigNumber:
		return e.record("big_number", e.text(v.Str))
	}
	t := e.newTable(0)
	switch v.Kind {
	case resp.KindVerbatim:
		e.set(t, lua.LString("format"), e.text(v.Str[:verbatimFormatBytes]))
		e.set(t, lua.LString("string"), e.text(v.Str[verbatimFormatBytes+1:]))
		return e.record("verbatim_string", t.value())
	case resp.KindSet:
		for i := range v.Elems {
			e.set(t, e.toLua(&v.Elems[i]), lua.LTrue)
		}
		return e.record("set", t.value())
	case resp.KindMap:
		for pair := range slices.Chunk(v.Elems, 2) {
			e.set(t, e.toLua(&pair[0]), e.toLua(&pair[1]))
		}
		return e.record("map", t.value())
	}
	for pair := range slices.Chunk(v.Elems, 2) {
		e.extend(t, e.listOf(pair))
	}
	return t.value()
}

func (e *Engine) listOf(elems []resp.Value) lua.LValue {
	t := e.newTable(len(elems))
	e.spend(len(elems) * builtinWork)
	for i := range elems {
		t.RawSetInt(i+1, e.toLua(&elems[i]))
	}
	t.size = len(elems)
	return t.value()
}

// toReply converts what a script returns. A table may hold itself, or one string many times over,
// so the reply is billed at its full size.
func (e *Engine) toReply(v lua.LValue, depth int) resp.Value {
	switch v := v.(type) {
	case lua.LString:
		e.allocate(len(v))
		return resp.Bulk(string(v))
	case lua.LNumber:
		return resp.Int(number.Int64(float64(v)))
	case lua.LBool:
		if e.protocol == resp.RESP3 {
			return resp.Bool(bool(v))
		}
		if v {
			return resp.Int(1)
		}
	case *lua.LTable:
		if depth >= e.limits.Depth {
			e.stop(fmt.Errorf("ERR script's reply passed the nesting limit of %d levels, and the script was undone", e.limits.Depth))
		}
		t, _ := asTable(v)
		return e.tableToReply(t, depth+1)
	}
	return resp.Null
}

func (e *Engine) tableToReply(t *table, depth int) resp.Value {
	if t.added > 0 {
		if reply, ok := e.recordToReply(t, depth); ok {
			return reply
		}
	}
	count := 0
	for t.item(count+1) != lua.LNil {
		count++
	}
	e.allocate(count * replyBytes)
	elems := make([]resp.Value, count)
	for i := range elems {
		elems[i] = e.toReply(t.item(i+1), depth)
	}
	return resp.Array(elems...)
}

// recordToReply converts a table such as {ok="OK"}, whose field names a kind of reply.
func (e *Engine) recordToReply(t *table, depth int) (resp.Value, bool) {
	e.spend(hashWork)
	if s, ok := e.stringField(t, "err"); ok {
		return errorReply(untilNUL(s)), true
	}
	if s, ok := e.stringField(t, "ok"); ok {
		return resp.Status(oneLine(untilNUL(s))), true
	}
	if n, ok := t.RawGetString("double").(lua.LNumber); ok {
		return resp.Double(float64(n)), true
	}
	if s, ok := e.stringField(t, "big_number"); ok {
		return resp.Value{Kind: resp.KindBigNumber, Str: oneLine(s)}, true
	}
	if inner, ok := asTable(t.RawGetString("verbatim_string")); ok {
		format, hasFormat := e.stringField(inner, "format")
		if s, ok := e.stringField(inner, "string"); ok && hasFormat {
			return resp.Value{Kind: resp.KindVerbatim, Str: (untilNUL(format) + "   ")[:verbatimFormatBytes] + ":" + s}, true
		}
	}
	reply := resp.Map()
	inner, ok := asTable(t.RawGetString("map"))
	if !ok {
		reply = resp.Set()
		if inner, ok = asTable(t.RawGetString("set")); !ok {
			return resp.Null, false
		}
	}
	for k, v := range e.entries(inner) {
		e.allocate(4 * replyBytes)
		if reply.Elems = append(reply.Elems, e.toReply(k, depth)); reply.Kind == resp.KindMap {
			reply.Elems = append(reply.Elems, e.toReply(v, depth))
		}
	}
	return reply, true
}

func (e *Engine) stringField(t *table, name string) (string, bool) {
	s, ok := t.RawGetString(name).(lua.LString)
	e.allocate(len(s))
	return string(s), ok
}

func oneLine(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r", " "), "\n", " ")
}

func errorReply(message string) resp.Value {
	return resp.Error(oneLine(strings.TrimRight(message, "\r\n")))
}
