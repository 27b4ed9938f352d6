package luaengine

import (
	"fmt"
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/number"
)

type jsonEncoder struct {
	buffer
	*jsonOptions
}

func jsonEncode(e *Engine, options *jsonOptions) int {
	e.checkArg(e.argCount() == 1, 1, "expected 1 argument")
	j := jsonEncoder{buffer{e: e}, options}
	j.value(e.arg(1), 0)
	return j.push()
}

func (j *jsonEncoder) refuse(v lua.LValue, reason string) {
	j.e.fail(fmt.Sprintf("Cannot serialise %s: %s", v.Type(), reason))
}

func (j *jsonEncoder) value(v lua.LValue, depth int) {
	j.e.spend(builtinWork)
	switch v := v.(type) {
	case lua.LString:
		j.string(string(v))
	case lua.LNumber:
		j.number(v)
	case lua.LBool:
		j.add(v.String())
	case *lua.LTable:
		t, _ := asTable(v)
		j.table(t, depth+1)
	default:
		if v != lua.LNil && v != j.e.null {
			j.refuse(v, "type not supported")
		}
		j.add("null")
	}
}

func (j *jsonEncoder) number(n lua.LNumber) {
	j.e.spend(convertWork)
	var digits [32]byte
	switch f := float64(n); {
	case number.Finite(f) || j.encodeInvalid == 1 && !math.IsNaN(f):
		j.addBytes(number.AppendDigits(digits[:0], f, j.precision)...)
	case j.encodeInvalid == 0:
		j.refuse(n, "must not be NaN or Inf")
	case j.encodeInvalid == invalidAsNull:
		j.add("null")
	default:
		j.add("nan")
	}
}

// The bytes that JSON has a short escape for, and the letter of each.
const (
	jsonEscaped = "\"\\/\b\f\n\r\t"
	jsonEscapes = `"\/bfnrt`
)

func (j *jsonEncoder) string(s string) {
	const hex = "0123456789abcdef"
	j.e.scan(len(s))
	j.add(`"`)
	copied := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' && c != '/' && c != 0x7f {
			continue
		}
		j.e.spend(2)
		j.add(s[copied:i])
		if short := strings.IndexByte(jsonEscaped, c); short >= 0 {
			j.addBytes('\\', jsonEscapes[short])
		} else {
			j.addBytes('\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
		copied = i + 1
	}
	j.add(s[copied:])
	j.add(`"`)
}

// arrayLength reports whether t is written as an array, and of how many items.
func (j *jsonEncoder) arrayLength(t *table) (int, bool) {
	if lua.LVAsBool(j.e.event(t.value(), arrayMark)) {
		return t.length(), true
	}
	count, largest, onlyPositions := j.e.shape(t)
	if !onlyPositions || count == 0 {
		return 0, false
	}
	tooSparse := j.sparseRatio > 0 && largest > count*j.sparseRatio && largest > j.sparseSafe
	if tooSparse && j.sparseConvert == 0 {
		j.refuse(t.value(), "excessively sparse array")
	}
	return largest, !tooSparse
}

func (j *jsonEncoder) table(t *table, depth int) {
	if depth > min(j.encodeDepth, maxJSONDepth) {
		j.e.fail(fmt.Sprintf("Cannot serialise, excessive nesting (%d)", depth))
	}
	separator := ""
	if length, isArray := j.arrayLength(t); isArray {
		j.add("[")
		for i := range length {
			j.add(separator)
			j.value(t.item(i+1), depth)
			separator = ","
		}
		j.add("]")
		return
	}
	j.add("{")
	for k, v := range j.e.entries(t) {
		j.add(separator)
		j.key(k)
		j.add(":")
		j.value(v, depth)
		separator = ","
	}
	j.add("}")
}

func (j *jsonEncoder) key(k lua.LValue) {
	switch k := k.(type) {
	case lua.LString:
		j.string(string(k))
	case lua.LNumber:
		j.add(`"`)
		j.number(k)
		j.add(`"`)
	default:
		j.refuse(k, "table key must be a number or string")
	}
}
