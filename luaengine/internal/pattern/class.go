package pattern

// classAt is the part of the pattern at p that stands for one byte: "a", ".", "%d" or "[set]".
func (m *Matcher) classAt(p int) string {
	rest := m.Pattern[p:]
	switch rest[0] {
	case '%':
		if len(rest) == 1 {
			m.Host.Fail("malformed pattern (ends with '%')")
		}
		return rest[:2]
	case '[':
		first := 1 // a "]" here is a member
		if byteAt(rest, 1) == '^' {
			first++
		}
		for i := first; i < len(rest); i++ {
			if rest[i] == '%' {
				i++
			} else if rest[i] == ']' && i > first {
				return rest[:i+1]
			}
		}
		m.Host.Step(len(rest))
		m.Host.Fail("malformed pattern (missing ']')")
	}
	return rest[:1]
}

func inClass(class string, c byte) bool {
	switch class[0] {
	case '.':
		return true
	case '%':
		return inNamedClass(class[1], c)
	case '[':
		if class[1] == '^' {
			return !inSet(class[2:], c)
		}
		return inSet(class[1:], c)
	}
	return class[0] == c
}

// inSet takes the members of a set, with the closing bracket.
func inSet(set string, c byte) bool {
	for len(set) > 1 {
		width, found := 1, set[0] == c
		if set[0] == '%' {
			width, found = 2, inNamedClass(set[1], c)
		} else if len(set) > 3 && set[1] == '-' {
			width, found = 3, set[0] <= c && c <= set[2]
		}
		if found {
			return true
		}
		set = set[width:]
	}
	return false
}

// inNamedClass follows the C locale. An upper-case name is the complement.
func inNamedClass(name, c byte) bool {
	const caseBit = 0x20
	letter, digit := 'a' <= c|caseBit && c|caseBit <= 'z', '0' <= c && c <= '9'
	var in bool
	switch name | caseBit {
	case 'a':
		in = letter
	case 'c':
		in = c < ' ' || c == 0x7f
	case 'd':
		in = digit
	case 'l':
		in = letter && c&caseBit != 0
	case 'p':
		in = '!' <= c && c <= '~' && !letter && !digit
	case 's':
		in = c == ' ' || '\t' <= c && c <= '\r'
	case 'u':
		in = letter && c&caseBit == 0
	case 'w':
		in = letter || digit
	case 'x':
		in = digit || letter && c|caseBit <= 'f'
	case 'z':
		in = c == 0
	default:
		return name == c
	}
	return in == (name&caseBit != 0)
}
