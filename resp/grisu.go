package resp

import (
	"math"
	"math/big"
	"math/bits"
	"sync"
)

// Redis prints doubles with Florian Loitsch's Grisu2 algorithm. Its digits always read back exactly,
// but now and then are not the shortest or closest, which strconv would give.

// wideFloat is mantissa × 2^exponent.
type wideFloat struct {
	mantissa uint64
	exponent int
}

func (a wideFloat) normalized() wideFloat {
	shift := bits.LeadingZeros64(a.mantissa)
	return wideFloat{a.mantissa << shift, a.exponent - shift}
}

// times returns the rounded upper half of the product of the mantissas.
func (a wideFloat) times(b wideFloat) uint64 {
	high, low := bits.Mul64(a.mantissa, b.mantissa)
	return high + low>>63
}

// The algorithm's table holds every eighth power of ten.
const (
	firstPower = -348
	powerStep  = 8
	powerCount = 87
)

var powersOfTen = sync.OnceValue(func() []wideFloat {
	powers := make([]wideFloat, powerCount)
	for i := range powers {
		k := int64(firstPower + i*powerStep)
		power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(max(k, -k)), nil))
		if k < 0 {
			power.Inv(power)
		}
		rounded := new(big.Float).SetPrec(64).SetRat(power)
		powers[i].exponent = rounded.MantExp(nil) - 64
		powers[i].mantissa, _ = rounded.SetMantExp(rounded, -powers[i].exponent).Uint64()
	}
	return powers
})

// scaleFor picks the power 10^k that leaves a normalized number 32 to 60 bits after the point. Where
// two would do, the first guess decides, and it is Redis's.
func scaleFor(exponent int) (scale wideFloat, k int, fractionBits uint) {
	i := (int(-float64(exponent+powerCount)*(math.Ln2/math.Ln10)) - firstPower) / powerStep
	for {
		scale = powersOfTen()[i]
		switch after := -(exponent + scale.exponent + 64); {
		case after > 60:
			i++
		case after < 32:
			i--
		default:
			return scale, firstPower + i*powerStep, uint(after)
		}
	}
}

// decimal returns digits and power such that digits × 10^power reads back as f, which must be finite
// and above zero.
func decimal(f float64) (digits uint64, power int) {
	const hiddenBit = 1 << 52
	raw := math.Float64bits(f)
	v := wideFloat{raw % hiddenBit, -1074}
	if biased := int(raw / hiddenBit); biased != 0 {
		v = wideFloat{v.mantissa + hiddenBit, biased - 1075}
	}
	// Any number between the midpoints to the two neighbours will do.
	above := wideFloat{2*v.mantissa + 1, v.exponent - 1}.normalized()
	below := wideFloat{2*v.mantissa - 1, v.exponent - 1}
	if v.mantissa == hiddenBit {
		below = wideFloat{4*v.mantissa - 1, v.exponent - 2}
	}
	below.mantissa <<= below.exponent - above.exponent

	scale, k, fractionBits := scaleFor(above.exponent)
	top := above.times(scale) - 1
	width, toValue := top-(below.times(scale)+1), top-v.normalized().times(scale)

	// Take digits of top until what is left of it is within the width: first those before the point.
	unit := uint64(1) << fractionBits
	for power = -k; unit <= top/10; power++ {
		unit *= 10
	}
	digits, rest := top/unit, top%unit
	for ; rest > width; power-- {
		if unit > 1<<fractionBits {
			unit /= 10
		} else {
			rest, width, toValue = rest*10, width*10, toValue*10
		}
		digits, rest = digits*10+rest/unit, rest%unit
	}
	// Step down while that stays within the width and comes closer to f.
	for rest < toValue && width-rest >= unit && (rest+unit < toValue || toValue-rest > rest+unit-toValue) {
		digits, rest = digits-1, rest+unit
	}
	return digits, power
}
