package resp

import (
	"math"
	"strconv"
	"strings"
)

// FormatDouble prints f as Redis prints a score, or a Lua number passed to a command: whole numbers
// as integers, others with enough digits to read back as f.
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
	if f < 0 {
		return "-" + FormatDouble(-f)
	}
	number, lastDigit := decimal(f) // lastDigit is the power of ten that the last digit stands for
	digits := strconv.FormatUint(number, 10)
	whole := len(digits) + lastDigit // how many digits come before the point
	size := max(whole-1, 1-whole)
	switch {
	case lastDigit >= 0 && size < len(digits)+7:
		return digits + strings.Repeat("0", lastDigit)
	case lastDigit >= 0 || lastDigit <= -7 && size >= 4:
		mantissa, sign := strings.TrimSuffix(digits[:1]+"."+digits[1:], "."), "+"
		if whole < 1 {
			sign = "-"
		}
		return mantissa + "e" + sign + strconv.Itoa(size)
	case whole > 0:
		return digits[:whole] + "." + digits[whole:]
	default:
		return "0." + strings.Repeat("0", -whole) + digits
	}
}
