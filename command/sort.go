package command

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	register("generic",
		row("sort", -2, Write|DenyOOM, oneKey, sortKey(true)),
		row("sort_ro", -2, ReadOnly, oneKey, sortKey(false)),
	)
}

type sortOptions struct {
	descending, alpha bool
	unsorted          bool   // a BY pattern had no star
	by                string // "" to sort by the elements themselves
	gets              []string
	offset, count     int64
	destination       string
	storing           bool
}

func parseSortOptions(options []string, mayStore bool) (o sortOptions, err error) {
	o.count = -1
	for len(options) > 0 && err == nil {
		taken := 2
		switch option := options[0]; {
		case is(option, "asc") || is(option, "desc"):
			o.descending, taken = is(option, "desc"), 1
		case is(option, "alpha"):
			o.alpha, taken = true, 1
		case len(options) < 2:
			return o, errSyntax
		case is(option, "limit") && len(options) > 2:
			o.offset, o.count, err = parseInts(options[1], options[2])
			taken = 3
		case is(option, "store") && mayStore:
			o.destination, o.storing = options[1], true
		case is(option, "by"):
			o.by, o.unsorted = options[1], o.unsorted || !strings.Contains(options[1], "*")
		case is(option, "get"):
			o.gets = append(o.gets, options[1])
		default:
			return o, errSyntax
		}
		options = options[taken:]
	}
	return o, err
}

// sortItem is an element with what it is sorted by.
type sortItem struct {
	element string
	text    string
	hasText bool
	number  float64
}

func sortKey(mayStore bool) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		o, err := parseSortOptions(args[2:], mayStore)
		if err != nil {
			return resp.Null, err
		}
		items, err := x.sorted(x.store.Lookup(x.db, args[1]), o)
		if err != nil {
			return resp.Null, err
		}
		items = items[min(max(o.offset, 0), int64(len(items))):]
		if o.count >= 0 {
			items = items[:min(o.count, int64(len(items)))]
		}
		if len(o.gets) == 0 {
			o.gets = []string{"#"}
		}
		if len(o.gets) > 1 && len(items)*len(o.gets) > maxBuiltElements {
			return resp.Null, errTooManyElements
		}
		results := make([]resp.Value, 0, len(items)*len(o.gets))
		for _, item := range items {
			for _, pattern := range o.gets {
				results = append(results, bulkOrNull(x.lookupByPattern(pattern, item.element)))
			}
		}
		if !o.storing {
			return resp.Array(results...), nil
		}
		x.replaceKey(o.destination, listEvents, "sortstore", len(results), func(i int) {
			x.store.Push(x.db, o.destination, results[i].Str, false)
		})
		return resp.Int(len(results)), nil
	}
}

func (x *Executor) sorted(v store.Value, o sortOptions) ([]sortItem, error) {
	if v.Kind() == store.String || v.Kind() == store.Hash {
		return nil, errWrongType
	}
	if err := x.spend(v.Len() * bits.Len(uint(v.Len())) / 4); err != nil {
		return nil, err
	}
	items := sortItems(v)
	if o.unsorted && v.Kind() == store.Set && (o.storing || x.script.running) {
		o.unsorted, o.alpha, o.by = false, true, "" // Redis gives a set an order here
	}
	if o.unsorted {
		if o.descending && v.Kind() != store.Set {
			slices.Reverse(items)
		}
		return items, nil
	}
	for i := range items {
		item := &items[i]
		item.text, item.hasText = x.lookupByPattern(cmp.Or(o.by, "#"), item.element)
		if err := x.spend(workFor(item.text)); err != nil {
			return nil, err
		}
		if item.hasText && !o.alpha {
			var err error
			if item.number, err = parseFloat(item.text, "ERR One or more scores can't be converted into double"); err != nil {
				return nil, err
			}
		}
	}
	compare, sign := choose(o.alpha, compareAsText, compareAsNumbers), choose(o.descending, -1, 1)
	sort := slices.SortFunc[[]sortItem]
	if o.alpha && o.by != "" { // only then can different elements tie
		sort = slices.SortStableFunc
	}
	sort(items, func(a, b sortItem) int { return sign * compare(a, b) })
	return items, nil
}

func compareAsNumbers(a, b sortItem) int {
	if a.number != b.number {
		return cmp.Compare(a.number, b.number)
	}
	return strings.Compare(a.element, b.element)
}

// compareAsText compares bytes, as Redis does in the C locale. A missing text comes first.
func compareAsText(a, b sortItem) int {
	if a.hasText != b.hasText {
		return choose(a.hasText, 1, -1)
	}
	return strings.Compare(a.text, b.text)
}

func sortItems(v store.Value) []sortItem {
	items := make([]sortItem, 0, v.Len())
	if v.Kind() == store.List {
		for _, element := range v.Elements(0, false) {
			items = append(items, sortItem{element: element})
		}
		return items
	}
	for member := range (operand{Value: v}).all() {
		items = append(items, sortItem{element: member})
	}
	return items
}

// lookupByPattern reads what a BY or GET pattern names for an element: "#" is the element itself,
// "w_*" a string and "w_*->field" a field of a hash.
func (x *Executor) lookupByPattern(pattern, element string) (text string, ok bool) {
	if x.spend(workFor(pattern)+workFor(element)) != nil {
		return "", false
	}
	if pattern == "#" {
		return element, true
	}
	x.work += workPerProbe
	prefix, suffix, hasStar := strings.Cut(pattern, "*")
	if !hasStar {
		return "", false
	}
	if keyEnd, field, _ := strings.Cut(suffix, "->"); field != "" {
		v, _ := x.lookup(prefix+element+keyEnd, store.Hash)
		return v.Field(field)
	}
	v, _ := x.lookup(prefix+element+suffix, store.String)
	return v.Text(), v.Exists()
}
