package resp

import (
	"bytes"
	"strconv"
	"strings"
)

// maxInlineBytes bounds a command typed as a line of words, as in Redis.
const maxInlineBytes = 64 << 10

const (
	errUnbalancedQuotes = ProtocolError("unbalanced quotes in request")
	inlineSpace         = " \t\r\n\v\f"
)

func (r *Reader) scanInline(input []byte) (complete bool, err error) {
	limit := min(r.limit, maxInlineBytes)
	input = input[:min(len(input), limit)]
	end := bytes.IndexByte(input[r.scanned:], '\n')
	if end < 0 {
		if len(input) == limit {
			return false, ProtocolError("too big inline request")
		}
		r.scanned = len(input)
		return false, nil
	}
	size := r.scanned + end + 1
	line := strings.TrimLeft(string(input[:size]), inlineSpace)
	for line != "" {
		var word string
		if word, line, err = cutWord(line); err != nil {
			return false, err
		}
		r.args = append(r.args, word)
		line = strings.TrimLeft(line, inlineSpace)
	}
	r.scanned = size
	return true, nil
}

// cutWord takes the first word off a line that ends in a newline. A quote may open anywhere in a
// word, and must close at its end.
func cutWord(line string) (word, rest string, err error) {
	open := strings.IndexAny(line, " \t\r\n\"'")
	quote := line[open]
	if quote != '"' && quote != '\'' {
		return line[:open], line[open:], nil
	}
	text := []byte(line[:open])
	for rest = line[open+1:]; rest != "" && rest[0] != quote; {
		char, size := unescape(rest, quote)
		text, rest = append(text, char), rest[size:]
	}
	if len(rest) < 2 || !strings.Contains(inlineSpace, rest[1:2]) {
		return "", "", errUnbalancedQuotes
	}
	return string(text), rest[1:], nil
}

// unescape reads one character of quoted text.
func unescape(text string, quote byte) (char byte, size int) {
	if text[0] != '\\' || len(text) < 2 || quote == '\'' && text[1] != quote {
		return text[0], 1
	}
	if text[1] == 'x' && len(text) >= 4 {
		if code, err := strconv.ParseUint(text[2:4], 16, 8); err == nil {
			return byte(code), 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
