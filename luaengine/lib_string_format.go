package luaengine

import (
	"math"
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/luaengine/internal/number"
)

// directive is one "%..." of string.format, which follows C's printf.
type directive struct {
	flags     string
	width     int
	precision int // -1 if there is none
	verb      byte
}

func (d directive) has(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

func stringFormat(e *Engine) int {
	format, out := e.stringArg(1), buffer{e: e}
	for n := 2; ; {
		plain, rest, found := strings.Cut(format, "%")
		if out.add(plain); !found {
			return out.push()
		}
		e.spend(2)
		if format, found = strings.CutPrefix(rest, "%"); found {
			out.add("%")
			continue
		}
		e.checkArg(n <= e.argCount(), n, "no value")
		var d directive
		d, format = e.cutDirective(rest)
		e.formatArg(&out, d, n)
		n++
	}
}

func (e *Engine) cutDirective(s string) (d directive, rest string) {
	const flags = "-+ #0"
	rest = strings.TrimLeft(s, flags)
	if d.flags = s[:len(s)-len(rest)]; len(d.flags) > len(flags) {
		e.fail("invalid format (repeated flags)")
	}
	twoDigits := func() (n int) {
		for i := 0; rest != "" && number.Digit(rest[0]) < 10; i++ {
			if i == 2 {
				e.fail("invalid format (width or precision too long)")
			}
			n, rest = n*10+number.Digit(rest[0]), rest[1:]
		}
		return n
	}
	d.width, d.precision = twoDigits(), -1
	if strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = twoDigits()
	}
	if rest != "" {
		d.verb, rest = rest[0], rest[1:]
	}
	return d, rest
}

func (e *Engine) formatArg(out *buffer, d directive, n int) {
	e.spend(convertWork)
	switch d.verb {
	case 'd', 'i':
		i := int64(e.longArg(n))
		d.addInteger(out, d.sign(i < 0), strings.TrimPrefix(strconv.FormatInt(i, 10), "-"))
	case 'u', 'o', 'x', 'X':
		d.addUnsigned(out, number.Uint64(e.numberArg(n)))
	case 'e', 'E', 'f', 'g', 'G':
		d.addFloat(out, e.numberArg(n))
	case 'c':
		if code := e.longArg(n); byte(code) != 0 && code == e.intArg(n) {
			d.addPadded(out, "", string([]byte{byte(code)}), false)
		} else if !d.has('-') { // the C string ends here
			out.repeat(' ', d.width-1)
		}
	case 's':
		d.addString(out, e.stringArg(n))
	case 'q':
		addQuoted(out, e.stringArg(n))
	default:
		e.fail("invalid option '%" + untilNUL(string([]byte{d.verb})) + "' to 'format'")
	}
}

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has('+'):
		return "+"
	case d.has(' '):
		return " "
	}
	return ""
}

func (d directive) addPadded(out *buffer, prefix, body string, mayZero bool) {
	padding := d.width - len(prefix) - len(body)
	zeros := mayZero && d.has('0') && !d.has('-')
	if !zeros && !d.has('-') {
		out.repeat(' ', padding)
	}
	if out.add(prefix); zeros {
		out.repeat('0', padding)
	}
	if out.add(body); d.has('-') {
		out.repeat(' ', padding)
	}
}

func (d directive) addInteger(out *buffer, prefix, digits string) {
	if d.precision == 0 && digits == "0" {
		digits = ""
	}
	digits = strings.Repeat("0", max(d.precision-len(digits), 0)) + digits
	if d.verb == 'o' && d.has('#') && !strings.HasPrefix(digits, "0") {
		digits = "0" + digits
	}
	d.addPadded(out, prefix, digits, d.precision < 0)
}

func (d directive) addUnsigned(out *buffer, u uint64) {
	base, prefix := 16, ""
	switch {
	case d.verb == 'u':
		base = 10
	case d.verb == 'o':
		base = 8
	case d.has('#') && u != 0:
		prefix = "0x"
	}
	d.addInteger(out, d.inCase(prefix), d.inCase(strconv.FormatUint(u, base)))
}

func (d directive) inCase(s string) string {
	if d.verb < 'a' {
		return strings.ToUpper(s)
	}
	return s
}

func (d directive) addFloat(out *buffer, f float64) {
	const defaultPrecision, exactWork = 6, 8
	precision, size := d.precision, math.Abs(f)
	if precision < 0 {
		precision = defaultPrecision
	}
	_, exponent := math.Frexp(size)
	out.e.spend(exactWork * (precision + max(exponent, -exponent))) // long results need arithmetic on big numbers
	var body string
	switch {
	case !number.Finite(f):
		body = d.inCase(number.Format(size))
	case d.has('#'):
		body = d.inCase(formatWithPoint(size, d.verb|0x20, precision))
	default:
		body = strconv.FormatFloat(size, d.verb, precision, 64)
	}
	d.addPadded(out, d.sign(math.Signbit(f)), body, number.Finite(f))
}

// formatWithPoint is the "#" form, which keeps the point and the zeros after it.
func formatWithPoint(f float64, verb byte, precision int) string {
	if verb == 'g' {
		verb, precision = 'e', max(precision-1, 0)
		_, tail, _ := strings.Cut(strconv.FormatFloat(f, verb, precision, 64), "e")
		if exponent, _ := strconv.Atoi(tail); exponent >= -4 && exponent <= precision {
			verb, precision = 'f', precision-exponent
		}
	}
	s := strconv.FormatFloat(f, verb, precision, 64)
	switch {
	case precision > 0:
		return s
	case verb == 'e':
		return s[:1] + "." + s[1:]
	}
	return s + "."
}

func (d directive) addString(out *buffer, s string) {
	const copiedWhole = 100 // Lua does not pass a string this long through C
	if d.precision >= 0 {
		s = s[:min(len(s), d.precision)]
	}
	if len(s) < copiedWhole {
		s = untilNUL(s)
	}
	d.addPadded(out, "", s, false)
}

func addQuoted(out *buffer, s string) {
	out.e.spend(len(s))
	out.add(`"`)
	for i := range len(s) {
		switch c := s[i]; c {
		case '"', '\\', '\n':
			out.addBytes('\\', c)
		case '\r':
			out.add(`\r`)
		case 0:
			out.add(`\000`)
		default:
			out.addBytes(c)
		}
	}
	out.add(`"`)
}
