package luaengine

import (
	"math"
	"math/rand/v2"

	"github.com/lockserver/lockserver/luaengine/internal/number"
)

func mathLibrary() library {
	const radiansPerDegree = math.Pi / 180
	functions := library{
		"max": extreme(func(a, b float64) bool { return a > b }), "min": extreme(func(a, b float64) bool { return a < b }),
		"atan2": ofTwo(math.Atan2), "fmod": ofTwo(math.Mod), "mod": ofTwo(math.Mod), "pow": ofTwo(power),
		"random": mathRandom, "randomseed": mathRandomSeed, "modf": mathModf, "frexp": mathFrexp,
		"ldexp": mathLdexp,
	}
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "sqrt": math.Sqrt,
		"exp": math.Exp, "log": math.Log, "log10": log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / radiansPerDegree },
		"rad": func(x float64) float64 { return x * radiansPerDegree },
	} {
		functions[name] = func(e *Engine) int {
			x := e.numberArg(1)
			return e.pushNumber(signNaN(f(x), x, 0))
		}
	}
	return functions
}

// signNaN gives a NaN the sign that it has in C, which shows when it is printed.
func signNaN(result, a, b float64) float64 {
	switch {
	case !math.IsNaN(result):
		return result
	case math.IsNaN(a):
		return a
	case math.IsNaN(b):
		return b
	}
	return -number.NaN()
}

func ofTwo(f func(a, b float64) float64) builtin {
	return func(e *Engine) int {
		b, a := e.numberArg(2), e.numberArg(1)
		_, exponentA := math.Frexp(a)
		_, exponentB := math.Frexp(b)
		e.spend(convertWork + 2*max(exponentA-exponentB, 0)) // math.Mod takes a turn for each bit
		return e.pushNumber(signNaN(f(a, b), a, b))
	}
}

// power is exact for powers of ten, where math.Pow can be off in the last digit.
func power(base, exponent float64) float64 {
	const exactPowers = 31
	if base == 10 && exponent == math.Trunc(exponent) && math.Abs(exponent) <= exactPowers {
		return math.Pow10(int(exponent))
	}
	return signNaN(math.Pow(base, exponent), base, exponent)
}

// log10 is exact for powers of ten, so that math.floor of it counts digits.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); number.Finite(whole) && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

func extreme(beats func(a, b float64) bool) builtin {
	return func(e *Engine) int {
		best := e.numberArg(1)
		for i := 2; i <= e.argCount(); i++ {
			if n := e.numberArg(i); beats(n, best) {
				best = n
			}
		}
		return e.pushNumber(best)
	}
}

func mathModf(e *Engine) int {
	x := e.numberArg(1)
	whole, fraction := math.Modf(x)
	if math.IsInf(x, 0) {
		fraction = math.Copysign(0, x)
	}
	return e.pushNumber(whole) + e.pushNumber(fraction)
}

func mathLdexp(e *Engine) int {
	exponent := e.intArg(2)
	return e.pushNumber(math.Ldexp(e.numberArg(1), exponent))
}

func mathFrexp(e *Engine) int {
	fraction, exponent := math.Frexp(e.numberArg(1))
	return e.pushNumber(fraction) + e.pushInt(exponent)
}

// rand48 is the state of POSIX's lrand48, so that a seed gives the numbers that it gives in Redis.
type rand48 uint64

func (e *Engine) seed(seed uint32) {
	state := rand48(seed)<<16 | 0x330e
	e.random = &state
}

// next is in [0, 1).
func (r *rand48) next() float64 {
	*r = (*r*0x5deece66d + 0xb) & (1<<48 - 1)
	return float64(*r>>17%math.MaxInt32) / math.MaxInt32
}

func mathRandomSeed(e *Engine) int {
	e.seed(uint32(e.intArg(1)))
	return 0
}

func mathRandom(e *Engine) int {
	if e.random == nil {
		e.seed(rand.Uint32()) //nolint:gosec // Lua's generator is no source of secrets.
	}
	r, low, count := e.random.next(), 1, e.argCount()
	switch count {
	case 0:
		return e.pushNumber(r)
	case 1:
	case 2:
		low = e.intArg(1)
	default:
		e.fail("wrong number of arguments")
	}
	high := e.intArg(count)
	e.checkArg(low <= high, count, "interval is empty")
	return e.pushNumber(math.Floor(r*float64(high-low+1)) + float64(low))
}
