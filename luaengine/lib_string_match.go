package luaengine

import (
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/number"
	"github.com/lockserver/lockserver/luaengine/internal/pattern"
)

// search is a pattern at work on a subject.
type search struct {
	pattern.Matcher
	e        *Engine
	anchored bool
}

type patternHost struct{ e *Engine }

func (h patternHost) Step(length int)     { h.e.spend(1 + length/scannedPerUnit) }
func (h patternHost) Fail(message string) { h.e.fail(message) }

func (e *Engine) newSearch(subject, text string, mayAnchor bool) search {
	e.spend(convertWork + len(text)/copiedPerUnit)
	s := search{e: e, Matcher: pattern.Matcher{Host: patternHost{e}, Subject: subject, Pattern: untilNUL(text)}}
	if mayAnchor {
		s.Pattern, s.anchored = strings.CutPrefix(s.Pattern, "^")
	}
	return s
}

// find gives the first match at or after an offset.
func (s *search) find(from int) (start, end int, ok bool) {
	for start = from; start <= len(s.Subject); start++ {
		if end, ok = s.MatchAt(start); ok || s.anchored {
			break
		}
	}
	return start, end, ok
}

// capture is capture i; with no captures the whole match stands for the first.
func (s *search) capture(i, start, end int) lua.LValue {
	if i > 0 || s.Captures() > 0 {
		c := s.Capture(i)
		if c.IsPosition() {
			return s.e.integer(c.Start + 1)
		}
		start, end = c.Start, c.End
	}
	return s.e.substring(s.Subject[start:end])
}

func (s *search) pushCaptures(least, start, end int) int {
	count := max(s.Captures(), least)
	for i := range count {
		s.e.push(s.capture(i, start, end))
	}
	return count
}

// searchArgs reads the subject, the pattern and the offset to start from.
func (e *Engine) searchArgs() (subject, text string, from int) {
	subject, text = e.stringArg(1), e.stringArg(2)
	from = fromStart(optional(e, 3, e.longArg, 1), len(subject)) - 1
	return subject, text, min(max(from, 0), len(subject))
}

func stringFind(e *Engine) int {
	subject, text, from := e.searchArgs()
	e.scan(len(text))
	if lua.LVAsBool(e.arg(4)) || !strings.ContainsAny(untilNUL(text), "^$*+?.([%-") {
		at := strings.Index(subject[from:], text)
		if at < 0 {
			e.scan(len(subject) - from)
			return e.push(lua.LNil)
		}
		e.scan(at)
		return e.pushInt(from+at+1) + e.pushInt(from+at+len(text))
	}
	s := e.newSearch(subject, text, true)
	start, end, ok := s.find(from)
	if !ok {
		return e.push(lua.LNil)
	}
	return e.pushInt(start+1) + e.pushInt(end) + s.pushCaptures(0, start, end)
}

func stringMatch(e *Engine) int {
	subject, text, from := e.searchArgs()
	s := e.newSearch(subject, text, true)
	start, end, ok := s.find(from)
	if !ok {
		return e.push(lua.LNil)
	}
	return s.pushCaptures(1, start, end)
}

func stringGMatch(e *Engine) int {
	const searchBytes = 768
	e.allocate(searchBytes)
	s, from := e.newSearch(e.stringArg(1), e.stringArg(2), false), 0
	return e.push(e.function(func(*Engine) int {
		start, end, ok := s.find(from)
		if !ok {
			return 0
		}
		from = max(end, start+1)
		return s.pushCaptures(1, start, end)
	}))
}

func stringGSub(e *Engine) int {
	s, with := e.newSearch(e.stringArg(1), e.stringArg(2), true), e.arg(3)
	limit := optional(e, 4, e.intArg, len(s.Subject)+1)
	template, isTemplate := e.toText(with)
	e.checkArg(isTemplate || with.Type() == lua.LTFunction || with.Type() == lua.LTTable, 3, "string/function/table expected")
	if s.anchored {
		limit = min(limit, 1)
	}
	out, copied, count := buffer{e: e}, 0, 0
	for from := 0; count < limit; count++ {
		start, end, ok := s.find(from)
		if !ok {
			break
		}
		e.spend(callWork)
		out.add(s.Subject[copied:start])
		if isTemplate {
			s.expand(&out, template, start, end)
		} else {
			out.add(s.lookUp(with, start, end))
		}
		copied, from = end, max(end, start+1)
	}
	out.add(s.Subject[copied:])
	return out.push() + e.pushInt(count)
}

// expand adds a replacement string, in which %0 to %9 stand for captures.
func (s *search) expand(out *buffer, template string, start, end int) {
	for {
		plain, rest, found := strings.Cut(template, "%")
		if out.add(plain); !found {
			return
		}
		s.e.spend(2)
		switch {
		case rest == "":
			out.addBytes(0) // Lua reads the end of its C string
			return
		case rest[0] == '0':
			out.add(s.Subject[start:end])
		case number.Digit(rest[0]) < 10:
			text, _ := s.e.toText(s.capture(number.Digit(rest[0])-1, start, end))
			out.add(text)
		default:
			out.add(rest[:1])
		}
		template = rest[1:]
	}
}

// lookUp asks a function or a table for the replacement.
func (s *search) lookUp(with lua.LValue, start, end int) string {
	var v lua.LValue
	if e := s.e; with.Type() == lua.LTTable {
		v = e.index(with, s.capture(0, start, end))
	} else {
		e.push(with)
		v = e.invokeForOne(s.pushCaptures(1, start, end))
	}
	if lua.LVIsFalse(v) {
		return s.Subject[start:end]
	}
	text, ok := s.e.toText(v)
	if !ok {
		s.e.fail(fmt.Sprintf("invalid replacement value (a %s)", v.Type()))
	}
	return text
}
