// Package pattern matches Lua 5.1's string patterns, with a count of its steps and a bound on its
// recursion. It knows nothing of Lua's values.
package pattern

import "strings"

const (
	maxCaptures = 32
	maxDepth    = 5000 // one level for each quantifier or capture that is being tried
	noMatch     = -1

	// Ends of a capture that are not offsets.
	unfinished = -1
	position   = -2
)

// Host is told of a match's cost and of faults in the pattern. Either call may panic; Fail must.
type Host interface {
	Step(bytes int)
	Fail(message string)
}

// Capture is what a pair of parentheses matched.
type Capture struct{ Start, End int }

// IsPosition reports whether the capture is "()", which has only a Start.
func (c Capture) IsPosition() bool { return c.End == position }

// Matcher matches one pattern against one subject.
type Matcher struct {
	Host    Host
	Subject string
	Pattern string // without a leading anchor

	captures [maxCaptures]Capture
	count    int
	depth    int
}

// MatchAt tries the pattern at one offset, and returns where the match ends.
func (m *Matcher) MatchAt(start int) (end int, ok bool) {
	m.count, m.depth = 0, 0
	end = m.match(start, 0)
	return end, end != noMatch
}

// Captures is how many captures the last match made.
func (m *Matcher) Captures() int { return m.count }

// Capture is one of the last match's captures, counted from 0.
func (m *Matcher) Capture(i int) Capture {
	if i >= m.count {
		m.Host.Fail("invalid capture index")
	}
	if m.captures[i].End == unfinished {
		m.Host.Fail("unfinished capture")
	}
	return m.captures[i]
}

// byteAt is 0 outside s, as Lua's frontier sees the ends of its subject.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

// try matches the rest of the pattern from a point that the caller can go back to.
func (m *Matcher) try(s, p int) int {
	if m.depth++; m.depth > maxDepth {
		m.Host.Fail("pattern too complex")
	}
	end := m.match(s, p)
	m.depth--
	return end
}

func (m *Matcher) match(s, p int) int {
	for s != noMatch && p < len(m.Pattern) {
		m.Host.Step(0)
		switch c, next := m.Pattern[p], byteAt(m.Pattern, p+1); {
		case c == '(' && next == ')':
			return m.open(Capture{s, position}, p+2)
		case c == '(':
			return m.open(Capture{s, unfinished}, p+1)
		case c == ')':
			return m.close(s, p+1)
		case c == '$' && p == len(m.Pattern)-1:
			if s != len(m.Subject) {
				return noMatch
			}
			return s
		case c == '%' && next == 'b':
			s, p = m.balanced(s, p+2), p+4
		case c == '%' && next == 'f':
			s, p = m.frontier(s, p+2)
		case c == '%' && '0' <= next && next <= '9':
			s, p = m.backReference(s, int(next)-'1'), p+2
		default:
			class := m.classAt(p)
			p += len(class)
			if quantifier := byteAt(m.Pattern, p); strings.IndexByte("?*+-", quantifier) >= 0 {
				return m.repeat(s, class, quantifier, p+1)
			}
			if !m.accepts(class, s) {
				return noMatch
			}
			s++
		}
	}
	return s
}

func (m *Matcher) accepts(class string, s int) bool {
	m.Host.Step(len(class))
	return s < len(m.Subject) && inClass(class, m.Subject[s])
}

func (m *Matcher) repeat(s int, class string, quantifier byte, rest int) int {
	if quantifier == '-' {
		for ; ; s++ {
			if end := m.try(s, rest); end != noMatch || !m.accepts(class, s) {
				return end
			}
		}
	}
	least, most := s, s
	for (quantifier != '?' || most == s) && m.accepts(class, most) {
		most++
	}
	if quantifier == '+' {
		least++
	}
	for ; most >= least; most-- {
		if end := m.try(most, rest); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *Matcher) open(c Capture, rest int) int {
	if m.count == maxCaptures {
		m.Host.Fail("too many captures")
	}
	m.captures[m.count] = c
	m.count++
	end := m.try(c.Start, rest)
	if end == noMatch {
		m.count--
	}
	return end
}

func (m *Matcher) close(s, rest int) int {
	i := m.count - 1
	for i >= 0 && m.captures[i].End != unfinished {
		i--
	}
	if i < 0 {
		m.Host.Fail("invalid pattern capture")
	}
	m.captures[i].End = s
	end := m.try(s, rest)
	if end == noMatch {
		m.captures[i].End = unfinished
	}
	return end
}

func (m *Matcher) balanced(s, p int) int {
	if p+2 > len(m.Pattern) {
		m.Host.Fail("unbalanced pattern")
	}
	opener, closer := m.Pattern[p], m.Pattern[p+1]
	if byteAt(m.Subject, s) != opener {
		return noMatch
	}
	for depth, i := 1, s+1; i < len(m.Subject); i++ {
		m.Host.Step(0)
		switch m.Subject[i] {
		case closer:
			if depth--; depth == 0 {
				return i + 1
			}
		case opener:
			depth++
		}
	}
	return noMatch
}

func (m *Matcher) frontier(s, p int) (end, rest int) {
	if byteAt(m.Pattern, p) != '[' {
		m.Host.Fail("missing '[' after '%f' in pattern")
	}
	set := m.classAt(p)
	m.Host.Step(2 * len(set))
	if inClass(set, byteAt(m.Subject, s-1)) || !inClass(set, byteAt(m.Subject, s)) {
		s = noMatch
	}
	return s, p + len(set)
}

func (m *Matcher) backReference(s, i int) int {
	if i < 0 || i >= m.count || m.captures[i].End == unfinished {
		m.Host.Fail("invalid capture index")
	}
	c := m.captures[i]
	if c.IsPosition() {
		return noMatch
	}
	m.Host.Step((c.End - c.Start) / 16)
	if !strings.HasPrefix(m.Subject[s:], m.Subject[c.Start:c.End]) {
		return noMatch
	}
	return s + c.End - c.Start
}
