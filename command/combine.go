package command

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/lockserver/lockserver/store"
)

// This file is the union, intersection and difference that sets and sorted sets share.

// scored is a member of a sorted set, or of a set, whose members all have the score 1.
type scored struct {
	member string
	score  float64
}

// operand is a set or sorted set, perhaps absent, with the weight of its scores.
type operand struct {
	store.Value
	weight float64
}

func (o operand) all() iter.Seq2[string, float64] {
	if o.Kind() == store.SortedSet {
		return o.Ranks(0, o.Len(), false)
	}
	return func(yield func(string, float64) bool) {
		o.Members()(func(member string) bool { return yield(member, 1) })
	}
}

func (o operand) score(member string) (float64, bool) {
	if o.Kind() == store.SortedSet {
		return o.Score(member)
	}
	return 1, o.Has(member)
}

// lookupOperands reads keys that must be absent or of one of the kinds.
func (x *Executor) lookupOperands(keys []string, kinds ...store.Kind) ([]operand, error) {
	operands := make([]operand, len(keys))
	for i, key := range keys {
		v := x.store.Lookup(x.db, key)
		if v.Exists() && !slices.Contains(kinds, v.Kind()) {
			return nil, errWrongType
		}
		operands[i] = operand{v, 1}
	}
	return operands, nil
}

// combination is the input of a combiner.
type combination struct {
	operands  []operand
	aggregate func(a, b float64) float64
	countOnly bool // each operand gives its weight, whatever the score
	limit     int  // if not zero, an intersection stops at this size
}

// A combiner stops early once the step has done too much work; the step then fails.
type combiner func(x *Executor, c combination) []scored

func sum(a, b float64) float64 { return zeroIfNaN(a + b) }

// zeroIfNaN is Redis's rule for inf-inf and 0*inf.
func zeroIfNaN(f float64) float64 {
	if math.IsNaN(f) {
		return 0
	}
	return f
}

func (c combination) weighted(o operand, score float64) float64 {
	if c.countOnly {
		return o.weight
	}
	return score * o.weight
}

// smallestFirst orders the operands as Redis does, which decides how sums round.
func (c combination) smallestFirst() []operand {
	slices.SortStableFunc(c.operands, func(a, b operand) int { return cmp.Compare(a.Len(), b.Len()) })
	return c.operands
}

func union(x *Executor, c combination) (result []scored) {
	places := map[string]int{}
	for _, o := range c.smallestFirst() {
		for member, score := range o.all() {
			if x.spend(workToProbe(member)) != nil {
				return nil
			}
			score = zeroIfNaN(c.weighted(o, score))
			if place, seen := places[member]; seen {
				result[place].score = c.aggregate(result[place].score, score)
			} else {
				places[member] = len(result)
				result = append(result, scored{member, score})
			}
		}
	}
	return result
}

func intersection(x *Executor, c combination) (result []scored) {
	operands := c.smallestFirst()
members:
	for member, score := range operands[0].all() {
		if x.spend(len(operands)*workToProbe(member)) != nil {
			return nil
		}
		score = zeroIfNaN(c.weighted(operands[0], score))
		for _, o := range operands[1:] {
			other, ok := o.score(member)
			if !ok {
				continue members
			}
			score = c.aggregate(score, c.weighted(o, other))
		}
		if result = append(result, scored{member, score}); len(result) == c.limit {
			break
		}
	}
	return result
}

func difference(x *Executor, c combination) (result []scored) {
	// Ask each of the larger operands about each member; gather the smaller ones into one.
	first, excluded := c.operands[0], map[string]bool{}
	var large []operand
	for _, o := range c.operands[1:] {
		if o.Len() >= first.Len() {
			large = append(large, o)
			continue
		}
		for member := range o.all() {
			if x.spend(workToProbe(member)) != nil {
				return nil
			}
			excluded[member] = true
		}
	}
	for member, score := range first.all() {
		if x.spend((1+len(large))*workToProbe(member)) != nil {
			return nil
		}
		if !excluded[member] && !slices.ContainsFunc(large, func(o operand) bool { return o.Has(member) }) {
			result = append(result, scored{member, score})
		}
	}
	return result
}

// replaceKey is the end of each ...STORE command: it makes key a new collection of count elements,
// each of which add writes. Past a limit it stops short, and the step fails.
func (x *Executor) replaceKey(key string, class eventClasses, event string, count int, add func(i int)) {
	if count == 0 {
		x.delete(key)
		return
	}
	if x.spend(count*workPerChange) != nil {
		return
	}
	if !x.store.Delete(x.db, key, store.Deleted) {
		x.notifyIn(x.db, newKeyEvents, "new", key)
	}
	for i := 0; i < count && x.store.BytesSince(x.stepStart) <= maxStepBytes; i++ {
		add(i)
	}
	x.notifyIn(x.db, class, event, key)
}
