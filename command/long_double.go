package command

import (
	"math/big"
	"strconv"
	"strings"
)

// INCRBYFLOAT and its kin compute in x86's long double, which is why Redis makes 0.1 + 0.2 come out
// as 0.3. These are that type's measures.
const (
	longDoubleBits        = 64
	longDoubleMaxExponent = 16384
	longDoubleMinExponent = -16444
	longDoubleDecimals    = 17
	longDoubleWork        = 32
	maxWrittenExponent    = 1 << 15 // refused unread, as big.Float would compute the power
)

// parseLongDouble reads a number or an infinity.
func parseLongDouble(text string) (*big.Float, bool) {
	if !isFloat(text) {
		return nil, false
	}
	f := new(big.Float).SetPrec(longDoubleBits)
	if strings.ContainsAny(text, "iI") {
		return f.SetInf(text[0] == '-'), true
	}
	_, written := splitExponent(text)
	if n, err := strconv.Atoi(written); err != nil || n > maxWrittenExponent || n < -maxWrittenExponent {
		return nil, false
	}
	if _, ok := f.SetString(text); !ok {
		return nil, false
	}
	exponent := f.MantExp(nil)
	return f, longDoubleMinExponent <= exponent && exponent <= longDoubleMaxExponent
}

// addLongDoubles returns the sum as Redis stores it.
func (x *Executor) addLongDoubles(a, b *big.Float) (string, error) {
	if a.IsInf() || b.IsInf() {
		return "", errNotFinite
	}
	sum := new(big.Float).SetPrec(longDoubleBits).Add(a, b)
	if sum.MantExp(nil) > longDoubleMaxExponent {
		return "", errNotFinite
	}
	exponent := sum.MantExp(nil)
	x.work += longDoubleWork + 4*max(exponent, -exponent) // printing costs more the further the point moves
	text := strings.TrimSuffix(strings.TrimRight(sum.Text('f', longDoubleDecimals), "0"), ".")
	if text == "-0" {
		return "0", nil
	}
	return text, nil
}
