// Package number converts between Lua's numbers and text, and to integers, as Redis's C code does
// on amd64. It knows nothing of Lua's other values.
package number

import (
	"math"
	"strconv"
	"strings"
)

// Space holds the bytes that C counts as white space.
const Space = " \t\n\v\f\r"

// Precision is the number of digits that Lua prints.
const Precision = 14

// Append appends f as Lua prints it, with C's "%.14g".
func Append(b []byte, f float64) []byte {
	if n := int64(f); math.Abs(f) < 1e14 && float64(n) == f && (n != 0 || !math.Signbit(f)) {
		return strconv.AppendInt(b, n, 10)
	}
	return AppendDigits(b, f, Precision)
}

// AppendDigits appends f with C's "%.*g".
func AppendDigits(b []byte, f float64, digits int) []byte {
	if Finite(f) {
		return strconv.AppendFloat(b, f, 'g', digits, 64)
	}
	if math.Signbit(f) {
		b = append(b, '-')
	}
	if math.IsNaN(f) {
		return append(b, "nan"...)
	}
	return append(b, "inf"...)
}

// Format is Append to a new string.
func Format(f float64) string {
	var buffer [32]byte
	return string(Append(buffer[:0], f))
}

// Finite reports whether f is neither infinite nor NaN.
func Finite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

// NaN is the NaN that prints as "nan". Its negation is what 0/0 gives.
func NaN() float64 { return math.Float64frombits(0x7ff8 << 48) }

// Int64 truncates f. Go leaves the result to the platform when it does not fit; this gives
// MinInt64 everywhere.
func Int64(f float64) int64 {
	if f >= -(1<<63) && f < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

// Uint64 truncates f; a negative number wraps.
func Uint64(f float64) uint64 {
	if f >= 1<<63 {
		return uint64(Int64(f-(1<<63))) ^ 1<<63
	}
	return uint64(Int64(f))
}

// Parse reads a whole string as Lua's tonumber does.
func Parse(s string) (float64, bool) {
	if n, ok := parseSmall(s); ok {
		return n, true
	}
	s, _, _ = strings.Cut(s, "\x00")
	s = strings.Trim(s, Space)
	f, n := ParsePrefix(s)
	return f, n > 0 && n == len(s)
}

// parseSmall reads the common case: plain digits, few enough to be exact.
func parseSmall(s string) (float64, bool) {
	if len(s) == 0 || len(s) > 15 {
		return 0, false
	}
	var n int64
	for i := range len(s) {
		digit := s[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	return float64(n), true
}

// ParsePrefix reads the longest number at the start of s, as C's strtod does. It returns the
// number's length; if there is no number, NaN and 0.
func ParsePrefix(s string) (f float64, length int) {
	sign, start := 1.0, 0
	if s != "" && (s[0] == '-' || s[0] == '+') {
		start = 1
		if s[0] == '-' {
			sign = -1
		}
	}
	f, length = parseUnsigned(s[start:])
	if length == 0 {
		return math.NaN(), 0
	}
	return math.Copysign(f, sign), start + length
}

func parseUnsigned(s string) (float64, int) {
	switch {
	case HasPrefixFold(s, "infinity"):
		return math.Inf(1), len("infinity")
	case HasPrefixFold(s, "inf"):
		return math.Inf(1), len("inf")
	case HasPrefixFold(s, "nan"):
		return NaN(), len("nan")
	case HasPrefixFold(s, "0x"):
		if n := mantissaLen(s[2:], 16); n > 0 {
			exponent := exponentLen(s[2+n:], 'p')
			text := s[:2+n+exponent]
			if exponent == 0 {
				text += "p0"
			}
			f, _ := strconv.ParseFloat(text, 64) // out of range gives infinity, as in C
			return f, 2 + n + exponent
		}
	}
	n := mantissaLen(s, 10)
	if n == 0 {
		return 0, 0
	}
	n += exponentLen(s[n:], 'e')
	f, _ := strconv.ParseFloat(s[:n], 64)
	return f, n
}

// HasPrefixFold reports whether s starts with an ASCII word, in any letter case.
func HasPrefixFold(s, word string) bool {
	return len(s) >= len(word) && strings.EqualFold(s[:len(word)], word)
}

// Digit is the value of c as a digit, or 36 if it is none in any base.
func Digit(c byte) int {
	switch lower := c | 0x20; {
	case '0' <= c && c <= '9':
		return int(c - '0')
	case 'a' <= lower && lower <= 'z':
		return int(lower-'a') + 10
	}
	return 36
}

func digitsLen(s string, base int) int {
	n := 0
	for n < len(s) && Digit(s[n]) < base {
		n++
	}
	return n
}

func mantissaLen(s string, base int) int {
	whole := digitsLen(s, base)
	if !strings.HasPrefix(s[whole:], ".") {
		return whole
	}
	if fraction := digitsLen(s[whole+1:], base); whole+fraction > 0 {
		return whole + 1 + fraction
	}
	return 0
}

func exponentLen(s string, letter byte) int {
	if len(s) < 2 || s[0]|0x20 != letter {
		return 0
	}
	start := 1
	if s[1] == '-' || s[1] == '+' {
		start++
	}
	if n := digitsLen(s[start:], 10); n > 0 {
		return start + n
	}
	return 0
}

// ParseBase reads a whole string as an unsigned 64-bit integer, as C's strtoul does: a minus sign
// wraps, and overflow saturates.
func ParseBase(s string, base int) (float64, bool) {
	s, _, _ = strings.Cut(s, "\x00")
	s, negative := strings.CutPrefix(strings.Trim(s, Space), "-")
	if !negative {
		s = strings.TrimPrefix(s, "+")
	}
	if base == 16 && HasPrefixFold(s, "0x") {
		s = s[2:]
	}
	if s == "" || digitsLen(s, base) != len(s) {
		return 0, false
	}
	n, err := strconv.ParseUint(s, base, 64)
	if negative && err == nil {
		n = -n
	}
	return float64(n), true
}
