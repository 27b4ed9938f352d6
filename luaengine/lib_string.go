package luaengine

import (
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func stringLibrary() library {
	return library{
		"byte": stringByte, "char": stringChar, "rep": stringRep, "reverse": stringReverse, "sub": stringSub,
		"lower": changeCase('A', 'Z'), "upper": changeCase('a', 'z'), "format": stringFormat,
		"find": stringFind, "match": stringMatch, "gmatch": stringGMatch, "gfind": stringGMatch, "gsub": stringGSub,
		"len": func(e *Engine) int { return e.pushInt(len(e.stringArg(1))) },
		"dump": func(e *Engine) int {
			e.typedArg(1, lua.LTFunction)
			e.fail("unable to dump given function")
			return 0
		},
	}
}

// fromStart turns a position that may count from the end into one that counts from 1.
func fromStart(position, length int) int {
	if position < 0 {
		return max(position+length+1, 0)
	}
	return position
}

func slice(s string, first, last int) string {
	first, last = max(fromStart(first, len(s)), 1), min(fromStart(last, len(s)), len(s))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

func stringSub(e *Engine) int {
	return e.push(e.substring(slice(e.stringArg(1), e.longArg(2), optional(e, 3, e.longArg, -1))))
}

func stringByte(e *Engine) int {
	s, first := e.stringArg(1), optional(e, 2, e.longArg, 1)
	s = slice(s, first, optional(e, 3, e.longArg, first))
	e.needRoom(len(s), "stack overflow (string slice too long)")
	for i := range len(s) {
		e.pushInt(int(s[i]))
	}
	return len(s)
}

func stringChar(e *Engine) int {
	out := buffer{e: e}
	for i := 1; i <= e.argCount(); i++ {
		c := e.intArg(i)
		e.checkArg(0 <= c && c <= math.MaxUint8, i, "invalid value")
		out.addBytes(byte(c))
	}
	return out.push()
}

func stringRep(e *Engine) int {
	s, count := e.stringArg(1), max(e.longArg(2), 0)
	if s != "" {
		count = min(count, e.limits.MemoryBytes/len(s)+1) // enough to be refused, and no overflow
	}
	e.allocateString(len(s) * count)
	return e.push(lua.LString(strings.Repeat(s, count)))
}

// editBytes pushes an edited copy of the first argument.
func (e *Engine) editBytes(edit func([]byte)) int {
	s := e.stringArg(1)
	e.allocateString(len(s))
	e.scan(len(s))
	b := []byte(s)
	edit(b)
	return e.push(lua.LString(b))
}

func stringReverse(e *Engine) int { return e.editBytes(slices.Reverse) }

func changeCase(first, last byte) builtin {
	return func(e *Engine) int {
		return e.editBytes(func(b []byte) {
			for i, c := range b {
				if first <= c && c <= last {
					b[i] ^= 'a' - 'A'
				}
			}
		})
	}
}
