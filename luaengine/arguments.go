package luaengine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/codegen"
	"github.com/lockserver/lockserver/luaengine/internal/number"
)

// maxResults is Lua's limit on the arguments and results of a library function.
const maxResults = 8000

func (e *Engine) argCount() int        { return e.state.GetTop() }
func (e *Engine) arg(n int) lua.LValue { return e.state.Get(n) }

func (e *Engine) push(values ...lua.LValue) int {
	for _, v := range values {
		e.state.Push(v)
	}
	return len(values)
}

func (e *Engine) integer(n int) lua.LValue {
	if uint(n) < uint(len(e.smallNumbers)) {
		return e.smallNumbers[n]
	}
	return lua.LNumber(n)
}

func (e *Engine) pushInt(n int) int        { return e.push(e.integer(n)) }
func (e *Engine) pushNumber(n float64) int { return e.push(lua.LNumber(n)) }
func (e *Engine) pushBool(b bool) int      { return e.push(lua.LBool(b)) }

// text bills for a new string that is short, or is already made.
func (e *Engine) text(s string) lua.LValue {
	e.allocateString(len(s))
	return lua.LString(s)
}

// substring is text for bytes that are paid for.
func (e *Engine) substring(s string) lua.LValue {
	e.allocate(stringBytes)
	return lua.LString(s)
}

// needRoom fails unless a library function may push count more results.
func (e *Engine) needRoom(count int, message string) {
	if count > maxResults-e.argCount() {
		e.fail(message)
	}
	e.spend(count)
}

// toNumber coerces a string, as arithmetic does.
func (e *Engine) toNumber(v lua.LValue) (float64, bool) {
	switch v := v.(type) {
	case lua.LNumber:
		return float64(v), true
	case lua.LString:
		f, ok := number.Parse(string(v))
		e.spendOnParsing(string(v), f)
		return f, ok
	}
	return 0, false
}

// spendOnParsing bills for reading f from text. Far from 1, that can need arithmetic on big numbers.
func (e *Engine) spendOnParsing(text string, f float64) {
	const far, farWork = 1e40, 4000
	e.spend(2 + len(text))
	if f = math.Abs(f); len(text) > len("+inf") && (f > far || f < 1/far && strings.ContainsAny(text, "123456789")) {
		e.spend(farWork)
	}
}

// toText coerces a number, as ".." does.
func (e *Engine) toText(v lua.LValue) (string, bool) {
	switch v := v.(type) {
	case lua.LString:
		return string(v), true
	case lua.LNumber:
		e.spend(convertWork)
		return number.Format(float64(v)), true
	}
	return "", false
}

// describe is tostring, with no metamethod.
func (e *Engine) describe(v lua.LValue) string {
	if s, ok := e.toText(v); ok {
		return s
	}
	if v == e.null {
		return "userdata: (nil)"
	}
	e.spend(convertWork)
	return v.String()
}

// untilNUL cuts a string where C would see its end.
func untilNUL(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return s
}

// failArg reports a bad argument, naming the function as its caller does.
func (e *Engine) failArg(n int, problem string) {
	var name codegen.Name
	if caller := e.frameAt(1); caller.Proto != nil {
		if op, _, _, _ := caller.Decode(); op == lua.OP_CALL || op == lua.OP_TAILCALL || op == lua.OP_TFORLOOP {
			name = caller.Name(0)
		}
	}
	if name.Kind == "method" {
		if n--; n == 0 {
			e.fail(fmt.Sprintf("calling '%s' on bad self (%s)", name.Name, problem))
		}
	}
	e.fail(fmt.Sprintf("bad argument #%d to '%s' (%s)", n, cmp.Or(name.Name, "?"), problem))
}

func (e *Engine) checkArg(ok bool, n int, problem string) {
	if !ok {
		e.failArg(n, problem)
	}
}

func (e *Engine) failArgType(n int, want lua.LValueType) {
	got := "no value"
	if n <= e.argCount() {
		got = e.arg(n).Type().String()
	}
	e.failArg(n, fmt.Sprintf("%s expected, got %s", want, got))
}

func (e *Engine) anyArg(n int) lua.LValue {
	e.checkArg(n <= e.argCount(), n, "value expected")
	return e.arg(n)
}

func (e *Engine) typedArg(n int, want lua.LValueType) lua.LValue {
	v := e.arg(n)
	if v.Type() != want {
		e.failArgType(n, want)
	}
	return v
}

// tableArg is the first argument, which is where every library takes its table.
func (e *Engine) tableArg() *table {
	t, _ := asTable(e.typedArg(1, lua.LTTable))
	return t
}

func (e *Engine) stringArg(n int) string {
	s, ok := e.toText(e.arg(n))
	if !ok {
		e.failArgType(n, lua.LTString)
	}
	return s
}

func (e *Engine) numberArg(n int) float64 {
	f, ok := e.toNumber(e.arg(n))
	if !ok {
		e.failArgType(n, lua.LTNumber)
	}
	return f
}

// longArg and intArg truncate as C's casts do, to 64 and 32 bits.
func (e *Engine) longArg(n int) int { return int(number.Int64(e.numberArg(n))) }
func (e *Engine) intArg(n int) int  { return int(int32(e.longArg(n))) }

// optional reads an argument that may be absent or nil.
func optional[T int | string](e *Engine, n int, read func(int) T, otherwise T) T {
	if e.arg(n) == lua.LNil {
		return otherwise
	}
	return read(n)
}

// choiceArg reads one of some words.
func (e *Engine) choiceArg(n int, choices ...string) string {
	word := e.stringArg(n)
	if !slices.Contains(choices, word) {
		e.failArg(n, "invalid option '"+word+"'")
	}
	return word
}
