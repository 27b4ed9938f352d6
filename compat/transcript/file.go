package transcript

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// File is a transcript. Its String is the text that it was parsed from, with the current replies.
type File struct {
	Cases    []*Case
	trailing string
}

// Case is one conversation that starts on an empty server.
type Case struct {
	Name      string
	Protocols []int
	Written   bool
	Steps     []*Step
	source    string // its line, and the comments above it
}

// Step is one command, or one read.
type Step struct {
	Line    int
	Args    []string
	Replies map[int]string // by protocol; "" for a step that reads nothing
	conn    string
	markers []marker
	source  string // its lines, and the comments above them
}

type marker struct {
	name string
	args []string
}

func (s *Step) marker(name string) (args []string, ok bool) {
	i := slices.IndexFunc(s.markers, func(m marker) bool { return m.name == name })
	if i < 0 {
		return nil, false
	}
	return s.markers[i].args, true
}

func (s *Step) has(name string) bool {
	_, ok := s.marker(name)
	return ok
}

var (
	replyLine = regexp.MustCompile(`^  ([=23])> (.*)$`)
	word      = regexp.MustCompile("^(?:\"(?:[^\"\\\\\n]|\\\\.)*\"|'[^'\n]*'|`[^`]*`|[^\\s\"'`]\\S*)")
)

// Parse reads a transcript.
func Parse(text string) (*File, error) {
	f := &File{}
	for rest, number := text, 1; rest != ""; {
		used, err := f.parseLine(rest, number)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		number += strings.Count(rest[:used], "\n") + 1
		rest = strings.TrimPrefix(rest[used:], "\n")
	}
	return f, nil
}

// parseLine takes one line, or more if backquotes span them, and returns its length.
func (f *File) parseLine(text string, number int) (used int, err error) {
	line, _, _ := strings.Cut(text, "\n")
	switch {
	case line == "" || line[0] == '#':
		f.trailing += line + "\n"
		return len(line), nil
	case strings.HasPrefix(line, "== "):
		f.Cases = append(f.Cases, parseCase(line, f.trailing))
		f.trailing = ""
		return len(line), nil
	case len(f.Cases) == 0:
		return 0, errors.New(`a case must start with "== name"`)
	}
	c := f.Cases[len(f.Cases)-1]
	if line[0] == ' ' {
		return len(line), c.parseReply(line)
	}
	step, used, err := parseStep(text)
	if err != nil {
		return 0, err
	}
	step.Line, step.source, f.trailing = number, f.trailing+text[:used]+"\n", ""
	c.Steps = append(c.Steps, step)
	return used, nil
}

func parseCase(line, comments string) *Case {
	c := &Case{Protocols: []int{2, 3}, Written: strings.Contains(line, " @written"), source: comments + line + "\n"}
	c.Name, _, _ = strings.Cut(line[len("== "):], " @")
	for _, protocol := range []int{2, 3} {
		if strings.Contains(line, " @resp"+strconv.Itoa(protocol)) {
			c.Protocols = []int{protocol}
		}
	}
	return c
}

func (c *Case) parseReply(line string) error {
	match := replyLine.FindStringSubmatch(line)
	if match == nil || len(c.Steps) == 0 {
		return errors.New(`an indented line is a command's reply, and starts with "=> ", "2> " or "3> "`)
	}
	for _, protocol := range c.Protocols {
		if match[1] == "=" || match[1] == strconv.Itoa(protocol) {
			c.Steps[len(c.Steps)-1].Replies[protocol] = match[2]
		}
	}
	return nil
}

func parseStep(text string) (step *Step, used int, err error) {
	step = &Step{Replies: map[int]string{}}
	rest := text
	for rest != "" && rest[0] != '\n' {
		token := word.FindString(rest)
		if token == "" {
			return nil, 0, fmt.Errorf("unclosed quote at %.20q", rest)
		}
		if err := step.add(token, rest == text); err != nil {
			return nil, 0, err
		}
		rest = strings.TrimLeft(rest[len(token):], " ")
	}
	for _, m := range step.markers {
		if kind, ok := markerKinds[m.name]; !ok || kind.arity != len(m.args) {
			return nil, 0, fmt.Errorf("there is no marker %s with %d arguments", m.name, len(m.args))
		}
	}
	return step, len(text) - len(rest), nil
}

func (s *Step) add(token string, first bool) (err error) {
	switch {
	case token[0] == '@':
		s.markers = append(s.markers, marker{name: token})
		return nil
	case token[0] == '"':
		if token, err = strconv.Unquote(token); err != nil {
			return fmt.Errorf("bad escape in double quotes: %w", err)
		}
	case token[0] == '\'' || token[0] == '`':
		token = token[1 : len(token)-1]
	case first && strings.HasSuffix(token, ":"):
		s.conn = token
		return nil
	}
	if last := len(s.markers) - 1; last >= 0 {
		s.markers[last].args = append(s.markers[last].args, token)
	} else {
		s.Args = append(s.Args, token)
	}
	return nil
}

func (f *File) String() string {
	var text strings.Builder
	for _, c := range f.Cases {
		text.WriteString(c.source)
		for _, step := range c.Steps {
			text.WriteString(step.source)
			first, last := step.Replies[c.Protocols[0]], step.Replies[c.Protocols[len(c.Protocols)-1]]
			if first != last {
				fmt.Fprintf(&text, "  2> %s\n  3> %s\n", first, last)
			} else if first != "" {
				fmt.Fprintf(&text, "  => %s\n", first)
			}
		}
	}
	return text.String() + f.trailing
}
