package command

import (
	"cmp"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// The commands that pop from a list are in list_pop.go.
func init() {
	register("list",
		row("lpush", -3, Write|DenyOOM|Fast, oneKey, push(head)),
		row("rpush", -3, Write|DenyOOM|Fast, oneKey, push(tail)),
		row("lpushx", -3, Write|DenyOOM|Fast, oneKey, pushIfExists(head)),
		row("rpushx", -3, Write|DenyOOM|Fast, oneKey, pushIfExists(tail)),
		row("linsert", 5, Write|DenyOOM, oneKey, linsert),
		row("lset", 4, Write|DenyOOM, oneKey, lset),
		row("lrem", 4, Write, oneKey, lrem),
		row("ltrim", 4, Write, oneKey, ltrim),
		row("llen", 2, ReadOnly|Fast, oneKey, length(store.List)),
		row("lindex", 3, ReadOnly, oneKey, lindex),
		row("lrange", 4, ReadOnly, oneKey, lrange),
		row("lpos", -3, ReadOnly, oneKey, lpos),
	)
}

// listEnd is one of the two ends of a list.
type listEnd struct {
	isHead              bool
	pushEvent, popEvent string
}

var (
	head = listEnd{true, "lpush", "lpop"}
	tail = listEnd{false, "rpush", "rpop"}
)

func push(end listEnd) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		if _, err := x.lookup(args[1], store.List); err != nil {
			return resp.Null, err
		}
		return resp.Int(x.push(args[1], end, args[2:]...)), nil
	}
}

func pushIfExists(end listEnd) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		if v, err := x.lookup(args[1], store.List); !v.Exists() {
			return resp.Int(0), err
		}
		return resp.Int(x.push(args[1], end, args[2:]...)), nil
	}
}

func (x *Executor) push(key string, end listEnd, elements ...string) (newLength int) {
	for _, element := range elements {
		newLength = x.store.Push(x.db, key, element, end.isHead)
	}
	x.notify(listEvents, end.pushEvent, key)
	return newLength
}

func linsert(x *Executor, args []string) (resp.Value, error) {
	key, after, pivot := args[1], is(args[2], "after"), args[3]
	if !after && !is(args[2], "before") {
		return resp.Null, errSyntax
	}
	v, err := x.lookup(key, store.List)
	if !v.Exists() {
		return resp.Int(0), err
	}
	found := x.positions(v, pivot, positionQuery{rank: 1, count: 1})
	if len(found) == 0 {
		return resp.Int(-1), nil
	}
	index, newLength := int(found[0].Int), v.Len()+1
	if after {
		index++
	}
	x.store.InsertElement(x.db, key, index, args[4])
	x.notify(listEvents, "linsert", key)
	return resp.Int(newLength), nil
}

// parseIndex reads an index, which counts from the end if it is negative.
func parseIndex(arg string, length int) (index int, inRange bool, err error) {
	n, err := parseInt(arg)
	if n < 0 {
		n += int64(length)
	}
	return int(n), err == nil && 0 <= n && n < int64(length), err
}

func lset(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.List)
	if !v.Exists() {
		return resp.Null, cmp.Or[error](err, errNoSuchKey)
	}
	index, inRange, err := parseIndex(args[2], v.Len())
	if !inRange {
		return resp.Null, cmp.Or[error](err, replyError("ERR index out of range"))
	}
	x.store.SetElement(x.db, args[1], index, args[3])
	x.notify(listEvents, "lset", args[1])
	return resp.OK, nil
}

func lindex(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.List)
	if !v.Exists() {
		return resp.Null, err
	}
	index, inRange, err := parseIndex(args[2], v.Len())
	if !inRange {
		return resp.Null, err
	}
	return resp.Bulk(v.Element(index)), nil
}

func lrem(x *Executor, args []string) (resp.Value, error) {
	count, err := parseNegatable(args[2])
	if err != nil {
		return resp.Null, err
	}
	v, err := x.lookup(args[1], store.List)
	if !v.Exists() {
		return resp.Int(0), err
	}
	// The search counts the work, which ends with the last element to remove.
	query := positionQuery{rank: 1, count: count}
	if count < 0 {
		query = positionQuery{rank: -1, count: -count}
	}
	found := len(x.positions(v, args[3], query))
	if err := x.spend(found); err != nil || found == 0 {
		return resp.Int(0), err
	}
	removed := x.store.RemoveValue(x.db, args[1], args[3], int64(count))
	x.notifyRemoval(listEvents, "lrem", args[1])
	return resp.Int(removed), nil
}

// lookupRange reads the key, start and stop of a command such as LRANGE.
func (x *Executor) lookupRange(args []string, kind store.Kind) (v store.Value, from, to int, err error) {
	start, stop, err := parseInts(args[2], args[3])
	if err == nil {
		v, err = x.lookup(args[1], kind)
	}
	from, to = clampRange(start, stop, v.Len())
	return v, from, to, err
}

func ltrim(x *Executor, args []string) (resp.Value, error) {
	v, from, to, err := x.lookupRange(args, store.List)
	if !v.Exists() {
		return resp.OK, err
	}
	if err := x.spend(v.Len() - (to - from)); err != nil {
		return resp.Null, err
	}
	x.store.RemoveElements(x.db, args[1], to, v.Len()-to)
	x.store.RemoveElements(x.db, args[1], 0, from)
	x.notifyRemoval(listEvents, "ltrim", args[1])
	return resp.OK, nil
}

func lrange(x *Executor, args []string) (resp.Value, error) {
	v, from, to, err := x.lookupRange(args, store.List)
	return resp.Array(elementReplies(v, from, to-from, false)...), err
}

// elementReplies lists count elements from an index on, towards the tail or in reverse.
func elementReplies(list store.Value, from, count int, reverse bool) []resp.Value {
	elements := make([]resp.Value, 0, count)
	for _, element := range list.Elements(from, reverse) {
		if len(elements) == count {
			break
		}
		elements = append(elements, resp.Bulk(element))
	}
	return elements
}

// positionQuery holds the options of LPOS. A count or maxLen of zero means no limit.
type positionQuery struct{ rank, count, maxLen int }

func lpos(x *Executor, args []string) (resp.Value, error) {
	query, counted := positionQuery{rank: 1, count: 1}, false
	for options := args[3:]; len(options) > 0; options = options[2:] {
		var err error
		switch {
		case len(options) < 2:
			err = errSyntax
		case is(options[0], "rank"):
			if query.rank, err = parseNegatable(options[1]); err == nil && query.rank == 0 {
				err = replyError("ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... " +
					"or use negative to start from the end of the list")
			}
		case is(options[0], "count"):
			query.count, err = parseAtLeast(options[1], 0, "ERR COUNT can't be negative")
			counted = true
		case is(options[0], "maxlen"):
			query.maxLen, err = parseAtLeast(options[1], 0, "ERR MAXLEN can't be negative")
		default:
			err = errSyntax
		}
		if err != nil {
			return resp.Null, err
		}
	}
	v, err := x.lookup(args[1], store.List)
	found := x.positions(v, args[2], query)
	if counted {
		return resp.Array(found...), err
	}
	return firstOrNull(found), err
}

func firstOrNull(replies []resp.Value) resp.Value {
	if len(replies) == 0 {
		return resp.Null
	}
	return replies[0]
}

// positions finds the indexes of an element.
func (x *Executor) positions(list store.Value, wanted string, query positionQuery) (found []resp.Value) {
	from, skip := 0, query.rank-1
	if query.rank < 0 {
		from, skip = list.Len()-1, -query.rank-1
	}
	visited := 0
	for index, element := range list.Elements(from, query.rank < 0) {
		visited++
		x.work += workFor(element[:min(len(element), len(wanted))])
		if element == wanted {
			if skip--; skip < 0 {
				found = append(found, resp.Int(index))
			}
		}
		if visited == query.maxLen || query.count > 0 && len(found) == query.count {
			break
		}
	}
	return found
}
