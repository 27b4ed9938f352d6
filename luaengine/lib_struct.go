package luaengine

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/number"
)

func structLibrary() library {
	return library{"pack": structPack, "unpack": structUnpack, "size": structSize}
}

// layout reads a format of the struct library, with the sizes of a 64-bit C.
type layout struct {
	e         *Engine
	format    string
	bigEndian bool
	alignment int
}

func (e *Engine) layoutArg() layout {
	format := e.stringArg(1)
	e.spend(builtinWork * len(format))
	return layout{e: e, format: untilNUL(format), alignment: 1}
}

func (l *layout) count(otherwise int) int {
	if l.format == "" || number.Digit(l.format[0]) >= 10 {
		return otherwise
	}
	n := 0
	for ; l.format != "" && number.Digit(l.format[0]) < 10; l.format = l.format[1:] {
		if n = n*10 + number.Digit(l.format[0]); n > math.MaxInt32 {
			l.e.fail("integral size overflow")
		}
	}
	return n
}

// next gives the next field, and the padding that it needs at an offset. At the end the code is 0.
func (l *layout) next(offset int) (code byte, size, padding int) {
	for l.format != "" {
		code, l.format = l.format[0], l.format[1:]
		if size, isField := l.sizeOf(code); isField {
			if code != 'c' && size > 0 {
				boundary := min(size, l.alignment)
				padding = (boundary - offset&(boundary-1)) & (boundary - 1)
			}
			return code, size, padding
		}
	}
	return 0, 0, 0
}

// sizeOf reads what follows a code, and obeys the code if it is an option.
func (l *layout) sizeOf(code byte) (size int, isField bool) {
	const maxIntBytes, nativeAlignment = 32, 8
	switch code {
	case 'b', 'B', 'x':
		return 1, true
	case 'h', 'H':
		return 2, true
	case 'f':
		return 4, true
	case 'l', 'L', 'T', 'd':
		return 8, true
	case 's':
		return 0, true
	case 'c':
		return l.count(1), true
	case 'i', 'I':
		if size = l.count(4); size > maxIntBytes {
			l.e.fail(fmt.Sprintf("integral size %d is larger than limit of %d", size, maxIntBytes))
		}
		return size, true
	case '<', '>':
		l.bigEndian = code == '>'
	case '!':
		if l.alignment = l.count(nativeAlignment); bits.OnesCount(uint(l.alignment)) != 1 {
			l.e.fail(fmt.Sprintf("alignment %d is not a power of 2", l.alignment))
		}
	case ' ':
	default:
		l.e.failArg(1, "invalid format option '"+string([]byte{code})+"'")
	}
	return 0, false
}

// addUint adds the lowest size bytes of u.
func (b *buffer) addUint(u uint64, size int, bigEndian bool) {
	for i := range size {
		if bigEndian {
			i = size - 1 - i
		}
		b.addBytes(byte(u >> (8 * i)))
	}
}

// readUint reads the lowest 64 bits of an integer.
func readUint(s string, bigEndian bool) (u uint64) {
	for i := range len(s) {
		if !bigEndian {
			i = len(s) - 1 - i
		}
		u = u<<8 | uint64(s[i])
	}
	return u
}

// signExtend reads an integer of size bytes as signed.
func signExtend(u uint64, size int) int64 {
	unused := 64 - 8*min(size, 8)
	return int64(u<<unused) >> unused
}

func structPack(e *Engine) int {
	l, out := e.layoutArg(), buffer{e: e}
	e.push(lua.LNil) // a first missing argument is reported as nil
	for n := 2; ; n++ {
		code, size, padding := l.next(out.length())
		out.repeat(0, padding)
		switch code {
		case 0:
			return out.push()
		case 'x':
			out.addBytes(0)
			n--
		case 'f':
			out.addUint(uint64(math.Float32bits(float32(e.numberArg(n)))), size, l.bigEndian)
		case 'd':
			out.addUint(math.Float64bits(e.numberArg(n)), size, l.bigEndian)
		case 'c', 's':
			s := e.stringArg(n)
			e.checkArg(len(s) >= size, n+1, "string too short")
			if out.add(s[:cmp.Or(size, len(s))]); code == 's' {
				out.addBytes(0)
			}
		default:
			out.addUint(number.Uint64(e.numberArg(n)), size, l.bigEndian)
		}
	}
}

func structUnpack(e *Engine) int {
	l, data := e.layoutArg(), e.stringArg(2)
	offset := optional(e, 3, e.longArg, 1) - 1
	e.checkArg(offset != -1, 3, "offset must be 1 or greater")
	for args := e.argCount(); ; {
		code, size, padding := l.next(offset)
		if code == 0 {
			e.pushInt(offset + 1)
			return e.argCount() - args
		}
		e.checkArg(offset >= 0 && offset <= len(data)-size-padding, 2, "data string too short")
		e.needRoom(2, "stack overflow (too many results)")
		offset += padding
		switch rest := data[offset:]; code {
		case 'x':
		case 'c':
			if size == 0 {
				size = e.popLength(args, len(rest))
			}
			e.push(e.substring(rest[:size]))
		case 's':
			if size = strings.IndexByte(rest, 0) + 1; size == 0 {
				e.spend(len(rest) / copiedPerUnit)
				e.fail("unfinished string in data")
			}
			e.spend(size / copiedPerUnit)
			e.push(e.substring(rest[:size-1]))
		default:
			e.pushNumber(decodeNumber(code, readUint(rest[:size], l.bigEndian), size))
		}
		offset += size
	}
}

// popLength takes back the last result, as the length of a "c0" field.
func (e *Engine) popLength(args, available int) int {
	length, ok := e.toNumber(e.arg(-1))
	if !ok || e.argCount() == args {
		e.fail("format 'c0' needs a previous size")
	}
	e.state.Pop(1)
	e.checkArg(number.Uint64(length) <= uint64(available), 2, "data string too short")
	return int(length)
}

func decodeNumber(code byte, u uint64, size int) float64 {
	switch code {
	case 'f':
		return float64(math.Float32frombits(uint32(u)))
	case 'd':
		return math.Float64frombits(u)
	case 'b', 'h', 'i', 'l':
		return float64(signExtend(u, size))
	}
	return float64(u)
}

func structSize(e *Engine) int {
	l := e.layoutArg()
	for total := 0; ; {
		code, size, padding := l.next(total)
		if code == 0 {
			return e.pushInt(total)
		}
		e.checkArg(code != 's', 1, "option 's' has no fixed size")
		e.checkArg(code != 'c' || size > 0, 1, "option 'c0' has no fixed size")
		total += padding + size
	}
}
