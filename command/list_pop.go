package command

import (
	"cmp"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	lmpop := multiPop{store.List, "left", "right", func(x *Executor, key string, left bool, count int) []resp.Value {
		if left {
			return x.popElements(key, head, count)
		}
		return x.popElements(key, tail, count)
	}}
	register("list",
		row("lpop", -2, Write|Fast, oneKey, pop(head)),
		row("rpop", -2, Write|Fast, oneKey, pop(tail)),
		row("blpop", -3, Write|Blocking, keysThenTimeout, blocking(popFirst(head))),
		row("brpop", -3, Write|Blocking, keysThenTimeout, blocking(popFirst(tail))),
		row("lmpop", -4, Write, KeyRange{CountAt: 1}, lmpop.run),
		row("blmpop", -5, Write|Blocking, KeyRange{CountAt: 2}, lmpop.runBlocking),
		row("rpoplpush", 3, Write|DenyOOM, twoKeys, rpoplpush),
		row("brpoplpush", 4, Write|DenyOOM|Blocking, twoKeys, blocking(rpoplpush)),
		row("lmove", 5, Write|DenyOOM, twoKeys, lmove),
		row("blmove", 6, Write|DenyOOM|Blocking, twoKeys, blmove),
	)
}

var keysThenTimeout = KeyRange{First: 1, Last: -2, Step: 1}

func pop(end listEnd) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		if len(args) > 3 {
			return resp.Null, wrongArity(end.popEvent)
		}
		count, err := parseOptionalCount(args)
		if err != nil {
			return resp.Null, err
		}
		v, err := x.lookup(args[1], store.List)
		switch {
		case len(args) == 2 && !v.Exists():
			return resp.Null, err
		case len(args) == 2:
			return x.popElements(args[1], end, 1)[0], nil
		case !v.Exists():
			return resp.NullArray, err
		default:
			return resp.Array(x.popElements(args[1], end, count)...), nil
		}
	}
}

// parseOptionalCount reads "key [count]", as LPOP, SPOP and ZPOPMIN take them.
func parseOptionalCount(args []string) (int, error) {
	switch len(args) {
	case 2:
		return 1, nil
	case 3:
		return parseAtLeast(args[2], 0, errNegative)
	default:
		return 0, errSyntax
	}
}

// popElements pops up to count elements of a list, as one change. If several would pass the work
// limit it pops none, and the step fails.
func (x *Executor) popElements(key string, end listEnd, count int) []resp.Value {
	v := x.store.Lookup(x.db, key)
	count = min(count, v.Len())
	if count > 1 && x.spend(count) != nil {
		return nil
	}
	first, lowest := 0, 0
	if !end.isHead {
		first, lowest = v.Len()-1, v.Len()-count
	}
	popped := elementReplies(v, first, count, !end.isHead)
	x.store.RemoveElements(x.db, key, lowest, count)
	if count > 0 {
		x.notifyRemoval(listEvents, end.popEvent, key)
	}
	return popped
}

// popFirst is one attempt of BLPOP or BRPOP.
func popFirst(end listEnd) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		key, found, err := x.firstPresent(args[1:], store.List)
		if !found {
			return resp.NullArray, err
		}
		return resp.Array(resp.Bulk(key), x.popElements(key, end, 1)[0]), nil
	}
}

func rpoplpush(x *Executor, args []string) (resp.Value, error) {
	return x.moveElement(args[1], args[2], tail, head)
}

func parseListEnd(arg string) (listEnd, error) {
	switch {
	case is(arg, "left"):
		return head, nil
	case is(arg, "right"):
		return tail, nil
	default:
		return head, errSyntax
	}
}

func parseListEnds(args []string) (from, to listEnd, err error) {
	from, fromErr := parseListEnd(args[3])
	to, toErr := parseListEnd(args[4])
	return from, to, cmp.Or(fromErr, toErr)
}

func lmove(x *Executor, args []string) (resp.Value, error) {
	from, to, err := parseListEnds(args)
	if err != nil {
		return resp.Null, err
	}
	return x.moveElement(args[1], args[2], from, to)
}

func blmove(x *Executor, args []string) (resp.Value, error) {
	if _, _, err := parseListEnds(args); err != nil { // Redis reports this before a bad timeout
		return resp.Null, err
	}
	return blocking(lmove)(x, args)
}

// moveElement pushes before it pops, so that a list of one that rotates keeps its deadline.
func (x *Executor) moveElement(source, destination string, from, to listEnd) (resp.Value, error) {
	v, err := x.lookup(source, store.List)
	if !v.Exists() {
		return resp.Null, err
	}
	index := 0
	if !from.isHead {
		index = v.Len() - 1
	}
	element := v.Element(index)
	if _, err := x.lookup(destination, store.List); err != nil {
		return resp.Null, err
	}
	x.push(destination, to, element)
	x.popElements(source, from, 1)
	return resp.Bulk(element), nil
}
