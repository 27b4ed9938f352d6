// Package wire is a RESP client that keeps each reply's exact type, so that two servers' replies
// can be compared as text. It shares no code with the server, whose faults it must not repeat.
package wire

import (
	"slices"
	"strconv"
	"strings"
)

// Kind is the byte that starts a reply.
type Kind byte

// The kinds of reply. Nil, Closed and Sequence are this package's own.
const (
	Status    Kind = '+'
	Error     Kind = '-'
	Int       Kind = ':'
	Bulk      Kind = '$'
	Double    Kind = ','
	Bool      Kind = '#'
	BigNumber Kind = '('
	Verbatim  Kind = '='
	Array     Kind = '*'
	Set       Kind = '~'
	Push      Kind = '>'
	Map       Kind = '%'
	Nil       Kind = '_' // any null; Text says which
	Closed    Kind = 'x' // the server closed the connection
	Sequence  Kind = 's' // several replies in a row
)

// Reply is one reply. A Map's Elems alternate key and value.
type Reply struct {
	Kind  Kind
	Text  string
	Elems []Reply
}

// String shows the reply on one line:
//
//	+OK  -ERR text  42  "bulk"  nil  nil-array  ,1.5  #t  (123  ="txt:verbatim"
//	[array]  ~[set]  >[push]  {key: value}  one; after; another  closed
func (r Reply) String() string {
	switch r.Kind {
	case Int, Nil, Closed:
		return r.Text
	case Bulk:
		return strconv.QuoteToASCII(r.Text)
	case Verbatim:
		return "=" + strconv.QuoteToASCII(r.Text)
	case Array:
		return "[" + join(r.Elems, ", ") + "]"
	case Set, Push:
		return string(r.Kind) + "[" + join(r.Elems, ", ") + "]"
	case Sequence:
		return join(r.Elems, "; ")
	case Map:
		var fields []string
		for pair := range slices.Chunk(r.Elems, 2) {
			fields = append(fields, join(pair, ": "))
		}
		return "{" + strings.Join(fields, ", ") + "}"
	default:
		quoted := strconv.QuoteToASCII(r.Text)
		return string(r.Kind) + strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
	}
}

func join(replies []Reply, separator string) string {
	texts := make([]string, len(replies))
	for i, r := range replies {
		texts[i] = r.String()
	}
	return strings.Join(texts, separator)
}

// Sorted orders the elements by their text.
func (r Reply) Sorted() Reply { return r.sortedBy(1) }

// SortedPairs orders the pairs of a map, a flat array or an array of pairs.
func (r Reply) SortedPairs() Reply {
	if len(r.Elems) > 0 && r.Elems[0].Kind == Array {
		return r.sortedBy(1)
	}
	return r.sortedBy(2)
}

func (r Reply) sortedBy(width int) Reply {
	groups := slices.Collect(slices.Chunk(r.Elems, width))
	slices.SortFunc(groups, func(a, b []Reply) int { return strings.Compare(join(a, " "), join(b, " ")) })
	r.Elems = slices.Concat(groups...)
	return r
}

// Rewrite passes each value that has no elements through leaf.
func (r Reply) Rewrite(leaf func(Reply) Reply) Reply {
	if len(r.Elems) == 0 {
		return leaf(r)
	}
	r.Elems = slices.Clone(r.Elems)
	for i, elem := range r.Elems {
		r.Elems[i] = elem.Rewrite(leaf)
	}
	return r
}

// Codes cuts each error down to its first word.
func (r Reply) Codes() Reply {
	return r.Rewrite(func(leaf Reply) Reply {
		if leaf.Kind == Error {
			leaf.Text, _, _ = strings.Cut(leaf.Text, " ")
		}
		return leaf
	})
}
