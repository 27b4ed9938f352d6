package luaengine

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/number"
)

func msgpackLibrary() library {
	return library{
		"pack":         msgpackPack,
		"unpack":       func(e *Engine) int { return e.unpackMessages(e.stringArg(1), 0, 0) },
		"unpack_one":   func(e *Engine) int { return e.unpackMessages(e.stringArg(1), 1, optional(e, 2, e.intArg, 0)) },
		"unpack_limit": func(e *Engine) int { return e.unpackMessages(e.stringArg(1), e.intArg(2), optional(e, 3, e.intArg, 0)) },
	}
}

func msgpackConstants() constants {
	return constants{"_NAME": lua.LString("cmsgpack"), "_VERSION": lua.LString("lua-cmsgpack 0.4.0")}
}

// The first bytes of MessagePack values. Each wider form of a kind has the next code.
const (
	packFixMap   = 0x80
	packFixArray = 0x90
	packFixStr   = 0xa0
	packNil      = 0xc0
	packFalse    = 0xc2
	packTrue     = 0xc3
	packFloat32  = 0xca
	packFloat64  = 0xcb
	packUint8    = 0xcc
	packInt8     = 0xd0
	packStr8     = 0xd9
	packArray16  = 0xdc
	packMap16    = 0xde
	packNegative = 0xe0

	maxPackDepth   = 16 // a table below this is packed as nil
	maxUnpackDepth = 4000
)

func msgpackPack(e *Engine) int {
	e.checkArg(e.argCount() > 0, 0, "MessagePack pack needs input.")
	out := buffer{e: e}
	for i := 1; i <= e.argCount(); i++ {
		packValue(&out, e.arg(i), 0)
	}
	return out.push()
}

func packValue(out *buffer, v lua.LValue, depth int) {
	out.e.spend(callWork)
	switch v := v.(type) {
	case lua.LBool:
		if v {
			out.addBytes(packTrue)
		} else {
			out.addBytes(packFalse)
		}
	case lua.LNumber:
		packNumber(out, float64(v))
	case lua.LString:
		packHeader(out, uint64(len(v)), packFixStr, 32, packStr8, 1)
		out.add(string(v))
	default:
		if t, ok := asTable(v); ok && depth < maxPackDepth {
			packTable(out, t, depth+1)
		} else {
			out.addBytes(packNil)
		}
	}
}

// packHeader adds n in the shortest form: within the first byte if it is below fixLimit, or else
// after a code, in size bytes or a doubling of that.
func packHeader(out *buffer, n uint64, fixCode byte, fixLimit uint64, code byte, size int) {
	if n < fixLimit {
		out.addBytes(fixCode | byte(n))
		return
	}
	for n>>(8*size) != 0 {
		code, size = code+1, size*2
	}
	out.addBytes(code)
	out.addUint(n, size, true)
}

func packNumber(out *buffer, f float64) {
	switch n := number.Int64(f); {
	case float64(n) != f && float64(float32(f)) == f:
		out.addBytes(packFloat32)
		out.addUint(uint64(math.Float32bits(float32(f))), 4, true)
	case float64(n) != f:
		out.addBytes(packFloat64)
		out.addUint(math.Float64bits(f), 8, true)
	case n >= 0:
		packHeader(out, uint64(n), 0, packFixMap, packUint8, 1)
	case n >= -32:
		out.addBytes(byte(n))
	default:
		code, size := byte(packInt8), 1
		for signExtend(uint64(n), size) != n {
			code, size = code+1, size*2
		}
		out.addBytes(code)
		out.addUint(uint64(n), size, true)
	}
}

// shape counts a table's entries, and finds its largest key if all of them are positive integers.
func (e *Engine) shape(t *table) (count, largest int, onlyPositions bool) {
	onlyPositions = true
	for key := range e.entries(t) {
		i, ok := position(key)
		count, largest, onlyPositions = count+1, max(largest, i), onlyPositions && ok
	}
	return count, largest, onlyPositions
}

func packTable(out *buffer, t *table, depth int) {
	count, largest, onlyPositions := out.e.shape(t)
	if onlyPositions && largest == count {
		packHeader(out, uint64(count), packFixArray, 16, packArray16, 2)
		for i := range count {
			packValue(out, t.item(i+1), depth)
		}
		return
	}
	packHeader(out, uint64(count), packFixMap, 16, packMap16, 2)
	for k, v := range out.e.entries(t) {
		packValue(out, k, depth)
		packValue(out, v, depth)
	}
}

// unpackMessages pushes up to limit values, after the offset of the rest or -1. With neither a limit
// nor an offset it pushes all the values, and no offset.
func (e *Engine) unpackMessages(data string, limit, offset int) int {
	if limit < 0 || offset < 0 {
		e.fail(fmt.Sprintf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data)))
	}
	if offset > len(data) {
		e.fail(fmt.Sprintf("Start offset %d greater than input length %d.", offset, len(data)))
	}
	all, u := limit == 0 && offset == 0, unpacker{e, data[offset:]}
	for e.state.SetTop(0); u.rest != "" && (all || e.argCount() < limit); {
		e.needRoom(2, "stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		e.push(u.value(0))
	}
	if !all {
		next := len(data) - len(u.rest)
		if u.rest == "" {
			next = -1
		}
		e.state.Insert(e.integer(next), 1)
	}
	return e.argCount()
}

type unpacker struct {
	e    *Engine
	rest string
}

func (u *unpacker) take(n uint64) (taken string) {
	if n > uint64(len(u.rest)) {
		u.e.fail("Missing bytes in input.")
	}
	taken, u.rest = u.rest[:n], u.rest[n:]
	return taken
}

func (u *unpacker) uint(size int) uint64 { return readUint(u.take(uint64(size)), true) }

func (u *unpacker) value(depth int) lua.LValue {
	if depth > maxUnpackDepth {
		u.e.fail("stack overflow (too many nested values)")
	}
	u.e.spend(callWork)
	switch code := u.uint(1); {
	case code < packFixMap || code >= packNegative:
		return u.e.integer(int(int8(code)))
	case code < packFixArray:
		return u.hash(code-packFixMap, depth)
	case code < packFixStr:
		return u.array(code-packFixArray, depth)
	case code < packNil:
		return u.e.substring(u.take(code - packFixStr))
	case code >= packMap16:
		return u.hash(u.uint(2<<(code-packMap16)), depth)
	case code >= packArray16:
		return u.array(u.uint(2<<(code-packArray16)), depth)
	case code >= packStr8:
		return u.e.substring(u.take(u.uint(1 << (code - packStr8))))
	default:
		return u.scalar(code)
	}
}

func (u *unpacker) scalar(code uint64) lua.LValue {
	const widths = 4
	switch {
	case code == packNil:
		return lua.LNil
	case code == packFalse || code == packTrue:
		return lua.LBool(code == packTrue)
	case code == packFloat32:
		return lua.LNumber(math.Float32frombits(uint32(u.uint(4))))
	case code == packFloat64:
		return lua.LNumber(math.Float64frombits(u.uint(8)))
	case code-packUint8 < widths:
		return lua.LNumber(int64(u.uint(1 << (code - packUint8))))
	case code-packInt8 < widths:
		size := 1 << (code - packInt8)
		return lua.LNumber(signExtend(u.uint(size), size))
	}
	u.e.fail("Bad data format in input.")
	return nil
}

func (u *unpacker) array(count uint64, depth int) lua.LValue {
	t := u.e.newTable(0)
	for i := range count {
		u.e.setItem(t, int(i)+1, u.value(depth+1))
	}
	return t.value()
}

func (u *unpacker) hash(count uint64, depth int) lua.LValue {
	t := u.e.newTable(0)
	for range count {
		u.e.set(t, u.value(depth+1), u.value(depth+1))
	}
	return t.value()
}
