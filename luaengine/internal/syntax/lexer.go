package syntax

import (
	"fmt"
	"strings"

	"github.com/lockserver/lockserver/luaengine/internal/number"
)

// The kinds of token that are not their own text.
const (
	kindName   = "<name>"
	kindNumber = "<number>"
	kindString = "<string>"
	kindEnd    = "<eof>"
)

type token struct {
	kind   string // one of the above, a keyword or a symbol
	text   string // as in the source
	value  string // of a string
	number float64
}

type lexer struct {
	source   string
	position int
	line     int
}

func isKeyword(word string) bool {
	switch word {
	case "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "if", "in",
		"local", "nil", "not", "or", "repeat", "return", "then", "true", "until", "while":
		return true
	}
	return false
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isWordByte(c byte) bool { return c == '_' || number.Digit(c) < 36 }
func isNewline(c byte) bool  { return c == '\n' || c == '\r' }

func (l *lexer) failNear(message, near string) {
	const shownBytes = 200
	near, _, _ = strings.Cut(near[:min(len(near), shownBytes)], "\x00")
	panic(&Error{l.line, fmt.Sprintf("%s near '%s'", message, near)})
}

func (l *lexer) done() bool { return l.position >= len(l.source) }

// peek is the byte at an offset from the position, or 0 past the end.
func (l *lexer) peek(offset int) byte {
	if l.position+offset >= len(l.source) {
		return 0
	}
	return l.source[l.position+offset]
}

func (l *lexer) skipWhile(accept func(byte) bool) {
	for !l.done() && accept(l.peek(0)) {
		l.position++
	}
}

// newline passes one line end: LF, CR, CRLF or LFCR.
func (l *lexer) newline() {
	if isNewline(l.peek(1)) && l.peek(1) != l.peek(0) {
		l.position++
	}
	l.position++
	l.line++
}

func (l *lexer) skipBlanks() {
	for !l.done() {
		switch c := l.peek(0); {
		case isNewline(c):
			l.newline()
		case strings.IndexByte(number.Space, c) >= 0:
			l.position++
		case c == '-' && l.peek(1) == '-':
			l.position += 2
			if level, ok := l.bracket('['); ok {
				l.longText(level, "comment")
			} else {
				l.skipWhile(func(c byte) bool { return !isNewline(c) })
			}
		default:
			return
		}
	}
}

func (l *lexer) scan() token {
	l.skipBlanks()
	start := l.position
	t := l.scanToken()
	t.text = l.source[start:l.position]
	if t.kind == "" {
		t.kind = t.text
	}
	return t
}

func (l *lexer) scanToken() token {
	start := l.position
	switch c := l.peek(0); {
	case l.done():
		return token{kind: kindEnd}
	case isDigit(c) || c == '.' && isDigit(l.peek(1)):
		return l.numeral()
	case isWordByte(c):
		l.skipWhile(isWordByte)
		if isKeyword(l.source[start:l.position]) {
			return token{}
		}
		return token{kind: kindName}
	case c == '"' || c == '\'':
		return token{kind: kindString, value: l.quoted(c)}
	case c == '[':
		level, ok := l.bracket('[')
		if ok {
			return token{kind: kindString, value: l.longText(level, "string")}
		}
		if level > 0 {
			l.failNear("invalid long string delimiter", l.source[start:start+1+level])
		}
	case c == '.' && l.peek(1) == '.':
		if l.position++; l.peek(1) == '.' {
			l.position++
		}
	case l.peek(1) == '=' && strings.IndexByte("=<>~", c) >= 0:
		l.position++
	}
	l.position++
	return token{}
}

func (l *lexer) numeral() token {
	start := l.position
	l.skipWhile(func(c byte) bool { return isDigit(c) || c == '.' })
	if l.peek(0)|0x20 == 'e' && (l.peek(1) == '-' || l.peek(1) == '+') {
		l.position += 2
	}
	l.skipWhile(isWordByte)
	value, ok := number.Parse(l.source[start:l.position])
	if !ok {
		l.failNear("malformed number", l.source[start:l.position])
	}
	return token{kind: kindNumber, number: value}
}

// bracket reports whether a long bracket such as "[==[" is next, and counts its equals signs.
func (l *lexer) bracket(side byte) (level int, ok bool) {
	if l.peek(0) != side {
		return 0, false
	}
	for l.peek(1+level) == '=' {
		level++
	}
	return level, l.peek(1+level) == side
}

func (l *lexer) longText(level int, what string) string {
	l.position += level + 2
	if isNewline(l.peek(0)) {
		l.newline()
	}
	var text []byte
	for !l.done() {
		if closing, ok := l.bracket(']'); ok && closing == level {
			l.position += level + 2
			return string(text)
		}
		switch c := l.peek(0); {
		case isNewline(c):
			l.newline()
			text = append(text, '\n')
		default:
			l.position++
			text = append(text, c)
		}
	}
	l.failNear("unfinished long "+what, kindEnd)
	return ""
}

func (l *lexer) quoted(quote byte) string {
	text := []byte{quote} // error messages show the opening quote
	for l.position++; ; {
		switch c := l.peek(0); {
		case l.done():
			l.failNear("unfinished string", kindEnd)
		case isNewline(c):
			l.failNear("unfinished string", string(text))
		case c == quote:
			l.position++
			return string(text[1:])
		case c == '\\':
			if l.position++; !l.done() {
				text = append(text, l.escape(text))
			}
		default:
			l.position++
			text = append(text, c)
		}
	}
}

func (l *lexer) escape(before []byte) byte {
	c := l.peek(0)
	if isNewline(c) {
		l.newline()
		return '\n'
	}
	if !isDigit(c) {
		l.position++
		if i := strings.IndexByte("abfnrtv", c); i >= 0 {
			return "\a\b\f\n\r\t\v"[i]
		}
		return c
	}
	code := 0
	for n := 0; n < 3 && isDigit(l.peek(0)); n++ {
		code = code*10 + number.Digit(l.peek(0))
		l.position++
	}
	if code > 0xff {
		l.failNear("escape sequence too large", string(before))
	}
	return byte(code)
}
