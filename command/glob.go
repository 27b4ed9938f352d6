package command

// maxGlobSteps bounds one call of Match, as a match can take the product of the two lengths.
const maxGlobSteps = 1 << 22

// Match reports whether text matches a Redis glob pattern: * ? [set] [^set] [a-z] and \ escapes, over
// bytes. A match that would take millions of steps counts as none. The answer depends only on the
// arguments, so every node agrees on who gets a message.
func Match(pattern, text string) bool {
	matched, _ := matchCounted(pattern, text)
	return matched
}

// matchCounted is Match, with the steps that it took. Only the latest star is ever retried: an
// earlier one could gain nothing by taking more.
func matchCounted(pattern, text string) (matched bool, steps int) {
	p, t := 0, 0
	afterStar, retryFrom := -1, 0
	for t < len(text) {
		if steps > maxGlobSteps {
			return false, steps
		}
		if p < len(pattern) && pattern[p] == '*' {
			p, steps = p+1, steps+1
			if p == len(pattern) {
				return true, steps
			}
			afterStar, retryFrom = p, t+1
			continue
		}
		width, ok := matchByte(pattern[p:], text[t])
		steps += width + 1
		switch {
		case ok:
			p, t = p+width, t+1
		case afterStar < 0:
			return false, steps
		default:
			p, t, retryFrom = afterStar, retryFrom, retryFrom+1
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p, steps = p+1, steps+1
	}
	return p == len(pattern), steps
}

// matchByte tests c against the first term of pattern, and returns that term's length.
func matchByte(pattern string, c byte) (width int, ok bool) {
	switch {
	case pattern == "":
		return 0, false
	case pattern[0] == '?':
		return 1, true
	case pattern[0] == '[':
		return matchSet(pattern, c)
	case pattern[0] == '\\' && len(pattern) > 1:
		return 2, pattern[1] == c
	default:
		return 1, pattern[0] == c
	}
}

// matchSet is matchByte for a term in brackets. As in Redis, the closing bracket may be missing.
func matchSet(pattern string, c byte) (width int, ok bool) {
	i := 1
	negated := i < len(pattern) && pattern[i] == '^'
	if negated {
		i++
	}
	for ; i < len(pattern) && pattern[i] != ']'; i++ {
		low, high := pattern[i], pattern[i]
		switch {
		case low == '\\' && i+1 < len(pattern):
			i++
			low, high = pattern[i], pattern[i]
		case i+2 < len(pattern) && pattern[i+1] == '-':
			i += 2
			high = pattern[i]
		}
		ok = ok || min(low, high) <= c && c <= max(low, high)
	}
	return min(i+1, len(pattern)), ok != negated
}
