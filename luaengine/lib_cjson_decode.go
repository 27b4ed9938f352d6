package luaengine

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/number"
)

// jsonDecoder reads what cjson reads, which is more than JSON: any bytes in a string, and any
// number that C accepts. So encoding/json will not do.
type jsonDecoder struct {
	*jsonOptions
	e        *Engine
	text     string
	position int

	// The current token.
	kind    string // cjson's name for it, or what is wrong with it
	start   int
	literal lua.LValue // of a string, number, boolean or null
}

func jsonDecode(e *Engine, options *jsonOptions) int {
	e.checkArg(e.argCount() == 1, 1, "expected 1 argument")
	text := e.stringArg(1)
	if len(text) >= 2 && (text[0] == 0 || text[1] == 0) {
		e.fail("JSON parser does not support UTF-16 or UTF-32")
	}
	e.scan(len(text))
	d := jsonDecoder{jsonOptions: options, e: e, text: untilNUL(text)}
	d.next()
	v := d.value(0)
	d.next()
	d.expect("T_END", "the end")
	return e.push(v)
}

func (d *jsonDecoder) expect(kind, wanted string) {
	if d.kind != kind {
		d.e.fail(fmt.Sprintf("Expected %s but found %s at character %d", wanted, d.kind, d.start+1))
	}
}

func (d *jsonDecoder) value(depth int) lua.LValue {
	if d.literal != nil {
		return d.literal
	}
	if d.kind != "T_OBJ_BEGIN" {
		d.expect("T_ARR_BEGIN", "value")
	}
	if depth++; depth > min(d.decodeDepth, maxJSONDepth) {
		d.e.fail(fmt.Sprintf("Found too many nested data structures (%d) at character %d", depth, d.position))
	}
	t := d.e.newTable(0)
	if d.kind == "T_OBJ_BEGIN" {
		d.list("T_OBJ_END", "comma or object end", func() {
			d.expect("T_STRING", "object key string")
			key := d.literal
			d.next()
			d.expect("T_COLON", "colon")
			d.next()
			d.e.set(t, key, d.value(depth))
		})
		return t.value()
	}
	if d.markArrays == 1 {
		t.Metatable = d.e.record(arrayMark, lua.LTrue)
	}
	d.list("T_ARR_END", "comma or array end", func() { d.e.extend(t, d.value(depth)) })
	return t.value()
}

// list reads elements, with commas between, up to the token that ends them.
func (d *jsonDecoder) list(end, wanted string, element func()) {
	if d.next(); d.kind == end {
		return
	}
	for {
		element()
		if d.next(); d.kind == end {
			return
		}
		d.expect("T_COMMA", wanted)
		d.next()
	}
}

var jsonMarks = [...]string{"T_OBJ_BEGIN", "T_OBJ_END", "T_ARR_BEGIN", "T_ARR_END", "T_COLON", "T_COMMA"}

func (d *jsonDecoder) next() {
	d.e.spend(builtinWork)
	rest := strings.TrimLeft(d.text[d.position:], " \t\r\n")
	d.start, d.literal = len(d.text)-len(rest), nil
	if d.position = d.start; rest == "" {
		d.kind = "T_END"
		return
	}
	switch mark := strings.IndexByte("{}[]:,", rest[0]); {
	case mark >= 0:
		d.take(jsonMarks[mark], 1, nil)
	case rest[0] == '"':
		d.string()
	case strings.HasPrefix(rest, "true"):
		d.take("T_BOOLEAN", len("true"), lua.LTrue)
	case strings.HasPrefix(rest, "false"):
		d.take("T_BOOLEAN", len("false"), lua.LFalse)
	case strings.HasPrefix(rest, "null"):
		d.take("T_NULL", len("null"), d.e.null)
	default:
		d.number(rest)
	}
}

func (d *jsonDecoder) take(kind string, length int, literal lua.LValue) {
	d.kind, d.literal = kind, literal
	d.position += length
}

// beyondJSON reports whether s starts with a number that C accepts and JSON does not.
func beyondJSON(s string) bool {
	digits := strings.TrimPrefix(s, "-")
	return s[0] == '+' || number.HasPrefixFold(digits, "inf") || number.HasPrefixFold(digits, "nan") ||
		len(digits) > 1 && digits[0] == '0' && (digits[1]|0x20 == 'x' || number.Digit(digits[1]) < 10)
}

func (d *jsonDecoder) number(rest string) {
	plainStart, beyond := rest[0] == '-' || number.Digit(rest[0]) < 10, beyondJSON(rest)
	if !plainStart && (!beyond || d.decodeInvalid == 0) {
		d.kind = "invalid token"
		return
	}
	f, length := number.ParsePrefix(rest)
	if d.e.spendOnParsing(rest[:length], f); length == 0 || beyond && d.decodeInvalid == 0 {
		d.kind = "invalid number"
		return
	}
	d.take("T_NUMBER", length, lua.LNumber(f))
}

func (d *jsonDecoder) string() {
	out := buffer{e: d.e}
	for d.position++; ; {
		rest := d.text[d.position:]
		stop := strings.IndexAny(rest, `"\`)
		if stop < 0 {
			d.kind, d.start = "unexpected end of string", len(d.text)
			return
		}
		if rest[stop] == '"' {
			s := rest[:stop]
			if out.length() > 0 {
				out.add(s)
				s = out.b.String()
				d.e.noteLength(len(s))
			}
			d.take("T_STRING", stop+1, d.e.substring(s))
			return
		}
		d.e.spend(builtinWork)
		out.add(rest[:stop])
		d.position += stop
		if problem := d.escape(&out, rest[stop:]); problem != "" {
			d.kind, d.start = problem, d.position
			return
		}
	}
}

func (d *jsonDecoder) escape(out *buffer, s string) (problem string) {
	if !strings.HasPrefix(s, `\u`) {
		short := strings.Index(jsonEscapes, s[1:min(len(s), 2)])
		if len(s) < 2 || short < 0 {
			return "invalid escape code"
		}
		out.addBytes(jsonEscaped[short])
		d.position += 2
		return ""
	}
	r, length := codeUnit(s), codeUnitBytes
	if utf16.IsSurrogate(r) {
		if r = utf16.DecodeRune(r, codeUnit(s[length:])); r == utf8.RuneError {
			r = -1
		}
		length += codeUnitBytes
	}
	if r < 0 {
		return "invalid unicode escape code"
	}
	out.add(string(r))
	d.position += length
	return ""
}

const codeUnitBytes = len(`\u0000`)

// codeUnit reads such an escape, or gives -1.
func codeUnit(s string) rune {
	if len(s) < codeUnitBytes || !strings.HasPrefix(s, `\u`) {
		return -1
	}
	n, err := strconv.ParseUint(s[2:codeUnitBytes], 16, 16)
	if err != nil {
		return -1
	}
	return rune(n)
}
