package luaengine

import (
	"fmt"
	"math"
	"math/bits"
)

func bitLibrary() library {
	return library{
		"tobit": bitUnary(func(x uint32) uint32 { return x }),
		"bnot":  bitUnary(func(x uint32) uint32 { return ^x }),
		"bswap": bitUnary(bits.ReverseBytes32),
		"band":  bitFold(func(a, b uint32) uint32 { return a & b }),
		"bor":   bitFold(func(a, b uint32) uint32 { return a | b }),
		"bxor":  bitFold(func(a, b uint32) uint32 { return a ^ b }),

		"lshift":  bitShift(func(x uint32, n int) uint32 { return x << n }),
		"rshift":  bitShift(func(x uint32, n int) uint32 { return x >> n }),
		"arshift": bitShift(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
		"rol":     bitShift(bits.RotateLeft32),
		"ror":     bitShift(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
		"tohex":   bitToHex,
	}
}

// bitsArg rounds to even and wraps to 32 bits: the sum has the integer in its lowest bits.
func (e *Engine) bitsArg(n int) uint32 {
	return uint32(math.Float64bits(e.numberArg(n) + (1<<52 + 1<<51)))
}

func (e *Engine) pushBits(x uint32) int { return e.pushInt(int(int32(x))) }

func bitUnary(f func(uint32) uint32) builtin {
	return func(e *Engine) int { return e.pushBits(f(e.bitsArg(1))) }
}

func bitFold(f func(a, b uint32) uint32) builtin {
	return func(e *Engine) int {
		x := e.bitsArg(1)
		for i := e.argCount(); i > 1; i-- {
			x = f(x, e.bitsArg(i))
		}
		return e.pushBits(x)
	}
}

func bitShift(f func(x uint32, n int) uint32) builtin {
	return func(e *Engine) int { return e.pushBits(f(e.bitsArg(1), int(e.bitsArg(2)%32))) }
}

func bitToHex(e *Engine) int {
	const allDigits = 8
	x, digits, format := e.bitsArg(1), allDigits, "%08x"
	if e.argCount() > 1 {
		digits = int(int32(e.bitsArg(2)))
	}
	if digits < 0 {
		digits, format = -digits, "%08X"
	}
	e.spend(convertWork)
	return e.push(e.text(fmt.Sprintf(format, x)[max(allDigits-digits, 0):]))
}
