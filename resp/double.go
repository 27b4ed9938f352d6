package resp

import (
	"math"
	"strconv"
	"strings"
)

// FormatDouble prints f as Redis prints a score, or a Lua number passed to a command: whole numbers
// as integers, others with the fewest digits that read back as f.
func FormatDouble(f float64) string {
	switch {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case f == 0 && math.Signbit(f):
		return "-0"
	case f == math.Trunc(f) && math.Abs(f) <= 1<<62:
		return strconv.FormatInt(int64(f), 10)
	}
	mantissa, exponentText, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	exponent, _ := strconv.Atoi(exponentText)
	digits := len(strings.NewReplacer("-", "", ".", "").Replace(mantissa))
	lastDigit := exponent - digits + 1 // the power of ten that the last digit stands for
	size := max(exponent, -exponent)
	if lastDigit >= 0 && size < digits+7 || lastDigit < 0 && (lastDigit > -7 || size < 4) {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return mantissa + "e" + exponentText[:1] + strconv.Itoa(size)
}
