package check

import (
	"cmp"
	"fmt"
	"slices"
)

// Grant is one acquisition of a fenced lock.
type Grant struct {
	Span
	Token int64
}

// Tokens makes sure that no two grants share a token, and that a later grant has a higher one.
func Tokens(grants []Grant) error {
	grants = slices.SortedFunc(slices.Values(grants), func(a, b Grant) int { return cmp.Compare(a.Token, b.Token) })
	var latest Grant // of those with a lower token, the one called last
	for i, g := range grants {
		if i > 0 && g.Token == grants[i-1].Token {
			return fmt.Errorf("%w: %d was granted at %v and at %v", ErrTokenFell, g.Token, grants[i-1].Return, g.Return)
		}
		if g.before(latest.Span) {
			return fmt.Errorf("%w: %d at %v, then %d at %v", ErrTokenFell, g.Token, g.Return, latest.Token, latest.Return)
		}
		if g.Call > latest.Call {
			latest = g
		}
	}
	return nil
}
