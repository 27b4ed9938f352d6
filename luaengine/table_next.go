package luaengine

import (
	"iter"

	lua "github.com/yuin/gopher-lua"
)

// next gives the entry after key, or nil: the array first, then the hash in the order of insertion.
func (e *Engine) next(t *table, key lua.LValue) (k, v lua.LValue) {
	i, isPosition := position(key)
	switch {
	case key == lua.LNil || isPosition && i <= t.size:
		for i++; i <= t.size; i++ {
			if e.spend(1); t.RawGetInt(i) != lua.LNil {
				return e.integer(i), t.RawGetInt(i)
			}
		}
		k, v = e.firstInHash(t)
	case isPosition:
		k, v = e.nextInHash(t, sparse{lua.LNumber(i)})
	default:
		k, v = e.nextInHash(t, key)
	}
	e.spend(hashWork / 2)
	t.last = k
	switch key := k.(type) {
	case sparse:
		return key.LNumber, v
	case lua.LString:
		e.spend(len(key) / copiedPerUnit)
	}
	return k, v
}

// skipWork is the price of passing one deleted key: gopher-lua keeps those in its order for ever.
const skipWork = 2

// nextInHash bills for all the deleted keys once in each traversal, as it cannot see how many it passes.
func (e *Engine) nextInHash(t *table, key lua.LValue) (k, v lua.LValue) {
	if t.deleted > 0 && (key != t.last || key == t.first) {
		e.spend(skipWork * t.deleted)
	}
	return t.Next(key)
}

// firstInHash remembers where it got to, or emptying a table by next(t) would take quadratic time.
func (e *Engine) firstInHash(t *table) (k, v lua.LValue) {
	switch {
	case t.added == 0:
		return lua.LNil, lua.LNil
	case t.first != nil && t.RawGetH(t.first) != lua.LNil:
		return t.first, t.RawGetH(t.first)
	case t.first != nil:
		k, v = t.Next(t.first)
	case t.size > 0:
		k, v = t.Next(lua.LNumber(t.size))
	default:
		k, v = t.Next(lua.LNil)
	}
	if t.first == nil || k == lua.LNil {
		e.spend(skipWork * t.deleted)
	}
	if k != lua.LNil {
		t.first = k
	}
	return k, v
}

// entries yields each key and value.
func (e *Engine) entries(t *table) iter.Seq2[lua.LValue, lua.LValue] {
	return func(yield func(k, v lua.LValue) bool) {
		for k, v := e.next(t, lua.LNil); k != lua.LNil && yield(k, v); {
			k, v = e.next(t, k)
		}
	}
}
