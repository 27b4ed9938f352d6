package lockview

import (
	"cmp"
	"fmt"
	"slices"
)

// Order compares two locks.
type Order func(a, b Lock) int

// orders put first what one would look at first: the oldest, the most awaited, the soonest to expire.
var orders = map[string]Order{
	"name":    func(a, b Lock) int { return cmp.Compare(a.Name, b.Name) },
	"kind":    func(a, b Lock) int { return cmp.Compare(a.Kind, b.Kind) },
	"holders": func(a, b Lock) int { return cmp.Compare(b.Holders, a.Holders) },
	"waiters": func(a, b Lock) int { return cmp.Compare(b.Waiters, a.Waiters) },
	"held":    Oldest,
	// As unsigned, the -1 of a lock with no lease is the longest.
	"lease": func(a, b Lock) int { return cmp.Compare(uint64(a.TTLMs), uint64(b.TTLMs)) },
}

// Oldest orders by token rather than by age, as each page measures ages at a later moment.
// Locks with no grant, whose token is 0, wrap around to the end.
func Oldest(a, b Lock) int { return cmp.Compare(uint64(a.Token-1), uint64(b.Token-1)) }

// OrderBy returns the order of a column.
func OrderBy(column string, reverse bool) (Order, error) {
	order, known := orders[column]
	switch {
	case !known:
		return nil, fmt.Errorf("cannot sort by %q: use name, kind, holders, waiters, held or lease", column)
	case reverse:
		return func(a, b Lock) int { return order(b, a) }, nil
	}
	return order, nil
}

// Ranking keeps the first Limit of the locks that it is given, in memory for twice as many.
type Ranking struct {
	Order Order
	Limit int // 0 keeps all
	Total int // how many it was given

	kept []Lock
	last *Lock // whatever comes after it is out
}

// Add offers a lock.
func (r *Ranking) Add(l Lock) {
	r.Total++
	if r.last != nil && r.compare(l, *r.last) > 0 {
		return
	}
	if r.kept = append(r.kept, l); r.Limit > 0 && len(r.kept)/2 >= r.Limit {
		r.trim()
	}
}

// First returns the kept locks in order.
func (r *Ranking) First() []Lock {
	r.trim()
	return append([]Lock{}, r.kept...)
}

func (r *Ranking) trim() {
	slices.SortFunc(r.kept, r.compare)
	if r.Limit > 0 && len(r.kept) > r.Limit {
		r.kept, r.last = r.kept[:r.Limit], new(r.kept[r.Limit-1])
	}
}

// compare breaks ties, so that rows keep their places from one listing to the next.
func (r *Ranking) compare(a, b Lock) int {
	return cmp.Or(r.Order(a, b), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Database, b.Database))
}
