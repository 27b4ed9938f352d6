package transcript

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/compat/wire"
)

// filter rewrites a reply, or says what is wrong with it.
type filter func(r wire.Reply, args []string) (wire.Reply, error)

// markerKinds lists every marker. The package comment says what each means.
var markerKinds = map[string]struct {
	arity  int
	filter filter // nil for a marker that says how to talk
}{
	"@replies":   {1, nil},
	"@blocks":    {0, nil},
	"@scan":      {0, nil},
	"@raw":       {0, nil},
	"@save":      {1, nil},
	"@written":   {0, nil},
	"@until":     {1, match},
	"@unordered": {0, plain(wire.Reply.Sorted)},
	"@pairs":     {0, plain(wire.Reply.SortedPairs)},
	"@each":      {0, plain(sortEach)},
	"@code":      {0, plain(wire.Reply.Codes)},
	"@fields":    {1, fields},
	"@between":   {2, between},
	"@distinct":  {0, distinct},
	"@among":     {1, among},
	"@match":     {1, match},
}

func (s *Step) filter(r wire.Reply) (_ wire.Reply, err error) {
	for _, m := range s.markers {
		if filter := markerKinds[m.name].filter; filter != nil {
			if r, err = filter(r, m.args); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

func plain(rewrite func(wire.Reply) wire.Reply) filter {
	return func(r wire.Reply, _ []string) (wire.Reply, error) { return rewrite(r), nil }
}

// placeholder is shown without quotes.
func placeholder(text string) wire.Reply { return wire.Reply{Kind: wire.Int, Text: text} }

func sortEach(r wire.Reply) wire.Reply {
	for i, elem := range r.Elems {
		r.Elems[i] = elem.Sorted()
	}
	return r
}

func fields(r wire.Reply, args []string) (wire.Reply, error) {
	if len(r.Elems) > 0 && len(r.Elems[0].Elems) > 0 {
		for i, elem := range r.Elems {
			r.Elems[i], _ = fields(elem, args)
		}
		return r, nil
	}
	var kept []wire.Reply
	for name := range strings.FieldsSeq(args[0]) {
		for pair := range slices.Chunk(r.Elems, 2) {
			if pair[0].Text == name {
				kept = append(kept, pair...)
			}
		}
	}
	r.Elems = kept
	return r, nil
}

func between(r wire.Reply, args []string) (wire.Reply, error) {
	low, lowErr := strconv.ParseInt(args[0], 10, 64)
	high, highErr := strconv.ParseInt(args[1], 10, 64)
	found := false
	filtered := r.Rewrite(func(leaf wire.Reply) wire.Reply {
		if n, err := strconv.ParseInt(leaf.Text, 10, 64); leaf.Kind != wire.Int || err != nil || n < low || n > high {
			return leaf
		}
		found = true
		return placeholder(args[0] + ".." + args[1])
	})
	if !found {
		return r, errors.Join(fmt.Errorf("%v has no integer from %s to %s", r, args[0], args[1]), lowErr, highErr)
	}
	return filtered, errors.Join(lowErr, highErr)
}

func distinct(r wire.Reply, _ []string) (wire.Reply, error) {
	seen := map[string]bool{}
	for _, elem := range r.Elems {
		if seen[elem.String()] {
			return r, fmt.Errorf("%v repeats %v", r, elem)
		}
		seen[elem.String()] = true
	}
	return r, nil
}

func among(r wire.Reply, args []string) (wire.Reply, error) {
	choices := strings.Fields(args[0])
	return r.Rewrite(func(leaf wire.Reply) wire.Reply {
		if leaf.Kind == wire.Bulk && slices.Contains(choices, leaf.Text) {
			return placeholder(strings.Join(choices, "|"))
		}
		return leaf
	}), nil
}

func match(r wire.Reply, args []string) (wire.Reply, error) {
	matched, err := regexp.MatchString(args[0], r.String())
	if err == nil && !matched {
		err = fmt.Errorf("%v does not match %s", r, args[0])
	}
	return placeholder("matches"), err
}
