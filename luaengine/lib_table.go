package luaengine

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"
)

func tableLibrary() library {
	return library{
		"concat": tableConcat, "insert": tableInsert, "remove": tableRemove, "sort": tableSort,
		"foreach": tableForEach, "foreachi": tableForEachItem, "maxn": tableMaxN,
		"getn": func(e *Engine) int { return e.pushInt(e.tableArg().length()) },
		"setn": func(e *Engine) int {
			e.tableArg()
			e.fail("'setn' is obsolete")
			return 0
		},
	}
}

func tableConcat(e *Engine) int {
	separator, t := optional(e, 2, e.stringArg, ""), e.tableArg()
	first, last := optional(e, 3, e.intArg, 1), optional(e, 4, e.intArg, t.length())
	out := buffer{e: e}
	for i := first; i <= last; i++ {
		e.spend(2)
		s, ok := e.toText(t.item(i))
		if !ok {
			e.fail(fmt.Sprintf("invalid value (%s) at index %d in table for 'concat'", t.item(i).Type(), i))
		}
		if out.add(s); i < last {
			out.add(separator)
		}
	}
	return out.push()
}

func tableInsert(e *Engine) int {
	t := e.tableArg()
	at := t.length() + 1
	switch end := at; e.argCount() {
	case 2:
	case 3:
		at = e.intArg(2)
		if 1 <= at && at < end && !t.readOnly { // move the items in bulk
			e.spend((t.size - at) / 8)
			e.setItem(t, end, t.item(end-1))
			t.Remove(end - 1)
			t.Insert(at, e.arg(3))
			return 0
		}
		e.spend(max(end-at, 0))
		for i := end; i > at; i-- {
			e.setItem(t, i, t.item(i-1))
		}
	default:
		e.fail("wrong number of arguments to 'insert'")
	}
	e.setItem(t, at, e.arg(e.argCount()))
	return 0
}

func tableRemove(e *Engine) int {
	t := e.tableArg()
	last := t.length()
	at := optional(e, 2, e.intArg, last)
	if at < 1 || at > last {
		return 0
	}
	e.checkWritable(t)
	removed := t.item(at)
	if at == last {
		t.RawSetInt(last, lua.LNil)
		return e.push(removed)
	}
	// Move the items in bulk, as a queue needs, and keep the array's size.
	e.spend((t.size - at) / 8)
	t.Remove(at)
	t.Insert(last, lua.LNil)
	return e.push(removed)
}

func tableMaxN(e *Engine) int {
	var largest lua.LNumber
	for key := range e.entries(e.tableArg()) {
		if n, ok := key.(lua.LNumber); ok {
			largest = max(largest, n)
		}
	}
	return e.push(largest)
}

func tableForEach(e *Engine) int {
	t, visit := e.tableArg(), e.typedArg(2, lua.LTFunction)
	for k, v := range e.entries(t) {
		if result := e.apply(visit, k, v); result != lua.LNil {
			return e.push(result)
		}
	}
	return 0
}

func tableForEachItem(e *Engine) int {
	t, visit := e.tableArg(), e.typedArg(2, lua.LTFunction)
	for i := range t.length() {
		if result := e.apply(visit, e.integer(i+1), t.item(i+1)); result != lua.LNil {
			return e.push(result)
		}
	}
	return 0
}

func tableSort(e *Engine) int {
	s := sorter{e: e, t: e.tableArg()}
	if e.arg(2) != lua.LNil {
		s.order = e.typedArg(2, lua.LTFunction)
	}
	s.sort(1, s.t.length())
	return 0
}

// sorter is a median-of-three quicksort. Another algorithm would leave equal items in another
// order than Redis does.
type sorter struct {
	e     *Engine
	t     *table
	order lua.LValue
}

func (s sorter) less(a, b lua.LValue) bool {
	s.e.spend(2)
	if s.order == nil {
		return s.e.less(a, b)
	}
	return lua.LVAsBool(s.e.apply(s.order, a, b))
}

func (s sorter) swap(i, j int) {
	a, b := s.t.item(i), s.t.item(j)
	s.e.setItem(s.t, i, b)
	s.e.setItem(s.t, j, a)
}

// arrange puts two items in order, and reports whether they were not.
func (s sorter) arrange(i, j int) bool {
	wrong := s.less(s.t.item(j), s.t.item(i))
	if wrong {
		s.swap(i, j)
	}
	return wrong
}

func (s sorter) sort(low, high int) {
	for low < high {
		s.arrange(low, high)
		middle := (low + high) / 2
		if middle > low && !s.arrange(low, middle) {
			s.arrange(middle, high)
		}
		if high-low <= 2 {
			return
		}
		// Recursing into the smaller side bounds the depth.
		if split := s.partition(low, middle, high); split-low < high-split {
			s.sort(low, split-1)
			low = split + 1
		} else {
			s.sort(split+1, high)
			high = split - 1
		}
	}
}

// partition moves the middle item to its final place, and returns that.
func (s sorter) partition(low, middle, high int) int {
	pivot := s.t.item(middle)
	s.swap(middle, high-1)
	for up, down := low+1, high-2; ; up, down = up+1, down-1 {
		for ; s.less(s.t.item(up), pivot); up++ {
			s.checkInside(up <= high)
		}
		for ; s.less(pivot, s.t.item(down)); down-- {
			s.checkInside(down >= low)
		}
		if down < up {
			s.swap(high-1, up)
			return up
		}
		s.swap(up, down)
	}
}

func (s sorter) checkInside(inside bool) {
	if !inside {
		s.e.fail("invalid order function for sorting")
	}
}
