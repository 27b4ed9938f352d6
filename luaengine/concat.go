package luaengine

import (
	"strings"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// opConcat is "..". It works from the right, and joins each run of strings and numbers in one go.
func opConcat(e *Engine) int {
	for last := e.argCount(); last > 1; {
		first := last
		for lua.LVCanConvToString(e.arg(last)) && first > 1 && lua.LVCanConvToString(e.arg(first-1)) {
			first--
		}
		if first < last {
			e.state.Replace(first, e.join(first, last))
			last = first
			continue
		}
		left, right := e.arg(last-1), e.arg(last)
		handler := e.eitherEvent(left, right, "__concat")
		if handler == lua.LNil && lua.LVCanConvToString(left) {
			e.failOperand("concatenate", right, last-1)
		} else if handler == lua.LNil {
			e.failOperand("concatenate", left, last-2)
		}
		last--
		e.state.Replace(last, e.apply(handler, left, right))
	}
	return e.push(e.arg(1))
}

func (e *Engine) join(first, last int) lua.LValue {
	var few [8]string
	parts, length := few[:0], 0
	for i := first; i <= last; i++ {
		part, _ := e.toText(e.arg(i))
		parts, length = append(parts, part), length+len(part)
	}
	if len(parts[0]) < minGrowingBytes {
		e.allocateString(length)
		return lua.LString(strings.Join(parts, ""))
	}
	return lua.LString(e.lengthen(parts[0], parts[1:], length))
}

// growingStrings holds the last few long results of "..", with room after each. So the usual loop
// around s = s .. x takes linear time and memory, where copies would soon use up the budget.
type growingStrings struct {
	builders [4]strings.Builder
	oldest   int
}

const minGrowingBytes = 256

// lengthen gives head followed by parts, which makes length bytes.
func (e *Engine) lengthen(head string, parts []string, length int) string {
	if e.growing == nil {
		e.growing = &growingStrings{}
	}
	var b *strings.Builder
	for i := range e.growing.builders {
		if held := e.growing.builders[i].String(); len(held) == len(head) && unsafe.StringData(held) == unsafe.StringData(head) { //nolint:gosec // Only compared.
			b = &e.growing.builders[i]
		}
	}
	if b == nil || b.Cap() < length {
		room := length
		if b == nil {
			b = &e.growing.builders[e.growing.oldest]
			e.growing.oldest = (e.growing.oldest + 1) % len(e.growing.builders)
		} else {
			room += length / 2
		}
		e.allocate(room)
		b.Reset()
		b.Grow(room)
		b.WriteString(head)
	}
	e.allocate(stringBytes)
	e.noteLength(length)
	for _, part := range parts {
		b.WriteString(part)
	}
	return b.String()
}

// buffer builds a string, and bills for it as it grows.
type buffer struct {
	e *Engine
	b strings.Builder
}

func (b *buffer) reserve(n int) {
	if b.b.Cap()-b.b.Len() < n {
		n = max(n, 32)
		b.e.allocate(2*b.b.Cap() + n) // how a Builder grows
		b.b.Grow(n)
	}
}

func (b *buffer) add(s string) {
	b.reserve(len(s))
	b.b.WriteString(s)
}

func (b *buffer) addBytes(s ...byte) {
	b.reserve(len(s))
	b.b.Write(s)
}

func (b *buffer) repeat(c byte, count int) {
	b.reserve(count)
	b.e.scan(max(count, 0))
	for range count {
		b.b.WriteByte(c)
	}
}

func (b *buffer) length() int { return b.b.Len() }

// push pushes the string.
func (b *buffer) push() int {
	b.e.noteLength(b.length())
	return b.e.push(b.e.substring(b.b.String()))
}
