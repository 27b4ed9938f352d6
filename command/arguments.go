package command

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// is reports whether arg is keyword, which is in lower case, in any letter case.
func is(arg, keyword string) bool {
	if len(arg) != len(keyword) {
		return false
	}
	for i := range len(arg) {
		if lower(arg[i]) != keyword[i] {
			return false
		}
	}
	return true
}

// toInt reads an integer as strictly as Redis: no plus sign, space, leading zero or "-0".
func toInt(text string) (int64, bool) {
	digits := strings.TrimPrefix(text, "-")
	if digits == "" || len(text) > maxIntBytes || (digits[0] < '1' || digits[0] > '9') && text != "0" {
		return 0, false
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}

const maxIntBytes = len("-9223372036854775808")

func parseInt(arg string) (int64, error) {
	if n, ok := toInt(arg); ok {
		return n, nil
	}
	return 0, errNotInteger
}

// parseInts reads two integers, such as the ends of a range.
func parseInts(first, second string) (a, b int64, err error) {
	if a, err = parseInt(first); err == nil {
		b, err = parseInt(second)
	}
	return a, b, err
}

// parseBetween reads an integer in a closed range.
func parseBetween(arg string, low, high int64) (int64, error) {
	n, err := parseInt(arg)
	if err == nil && (n < low || n > high) {
		return 0, replyErrorf("ERR value is out of range, value must between %d and %d", low, high)
	}
	return n, err
}

// parseNegatable reads an integer whose opposite is one too.
func parseNegatable(arg string) (int, error) {
	n, err := parseBetween(arg, -math.MaxInt64, math.MaxInt64)
	return int(n), err
}

// parseAtLeast reads an integer no lower than low. Anything else gets the one given error.
func parseAtLeast(arg string, low int, otherwise replyError) (int, error) {
	if n, ok := toInt(arg); ok && n >= int64(low) {
		return int(n), nil
	}
	return 0, otherwise
}

// addInts adds two counters.
func addInts(a, b int64) (int64, error) {
	sum := a + b
	if sum > a != (b > 0) {
		return 0, errOverflow
	}
	return sum, nil
}

// clampRange turns the inclusive indexes of LRANGE and its kin, where negative ones count from the
// end, into a half-open range within length. An empty range is 0, 0.
func clampRange(start, stop int64, length int) (from, to int) {
	if start < 0 {
		start += int64(length)
	}
	if stop < 0 {
		stop += int64(length)
	}
	start, stop = max(start, 0), min(stop, int64(length)-1)
	if start > stop {
		return 0, 0
	}
	return int(start), int(stop) + 1
}

// cFloat is the syntax of a number for C's strtod, less NaN, which Redis refuses everywhere.
var cFloat = regexp.MustCompile(`^[-+]?(?i:inf(?:inity)?|0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)(?:p[-+]?\d+)?|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)`)

// isFloat reports whether all of text is a number.
func isFloat(text string) bool {
	return text != "" && len(text) < maxFloatBytes && len(cFloat.FindString(text)) == len(text)
}

// maxFloatBytes is Redis's limit on the text of a long double; here it holds for scores too.
const maxFloatBytes = 5 * 1024

// readFloat reads a number. One too large or too small for a float64 gives infinity or zero, and is
// not inRange.
func readFloat(text string) (f float64, inRange, ok bool) {
	if n, ok := toInt(text); ok {
		return float64(n), true, true
	}
	if !isFloat(text) {
		return 0, false, false
	}
	mantissa, _ := splitExponent(text)
	if strings.ContainsAny(text, "xX") && mantissa == text {
		text += "p0" // optional in C, required in Go
	}
	f, err := strconv.ParseFloat(text, 64)
	underflowed := f == 0 && strings.Trim(mantissa, "+-0.xX") != ""
	return f, !errors.Is(err, strconv.ErrRange) && !underflowed, true
}

// splitExponent splits a text that isFloat. The exponent is "0" if there is none.
func splitExponent(text string) (mantissa, exponent string) {
	markers := "eE"
	if strings.ContainsAny(text, "xX") {
		markers = "pP"
	}
	if at := strings.IndexAny(text, markers); at >= 0 {
		return text[:at], text[at+1:]
	}
	return text, "0"
}

// parseFloat reads a score or a weight. Anything else gets the given error.
func parseFloat(arg string, otherwise replyError) (float64, error) {
	if f, inRange, _ := readFloat(arg); inRange {
		return f, nil
	}
	return 0, otherwise
}

// cSpaces are what C skips before a number.
const cSpaces = " \t\n\v\f\r"
