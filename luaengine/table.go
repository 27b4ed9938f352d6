package luaengine

import (
	"math"
	"unsafe"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/codegen"
)

// table is a gopher-lua table with the bookkeeping that it lacks. Every table that a script can see
// is one, and every write goes through set. Left alone, gopher-lua fills its array with nil up to
// any integer key, and scans the array for each "#".
type table struct {
	lua.LTable // first, for asTable

	size     int        // of the array, which holds the keys 1 to size, some perhaps nil
	added    int        // keys ever added to the hash
	deleted  int        // keys ever deleted from it
	sparse   int        // sparse keys in the hash
	first    lua.LValue // if set, the hash has no live key before this one
	last     lua.LValue // the key that next last found in the hash
	readOnly bool
	dense    bool // see codegen.Runtime.Dense
}

// sparse is a positive integer key past the array. Its own type keeps it in gopher-lua's hash.
type sparse struct{ lua.LNumber }

func asTable(v lua.LValue) (*table, bool) {
	t, ok := v.(*lua.LTable)
	return (*table)(unsafe.Pointer(t)), ok //nolint:gosec // Each LTable that reaches here is the first field of a table.
}

// makeTable makes a table that no script pays for.
func makeTable(items int) *table {
	// With no hint gopher-lua would take 2 KB for the first key. CreateTable does not use its state.
	return &table{LTable: *(*lua.LState).CreateTable(nil, items, 1)}
}

func (e *Engine) newTable(items int) *table {
	const smallest = 4 // or gopher-lua takes room for 32 at the first item
	items = max(items, smallest)
	e.allocate(tableBytes + items*slotBytes)
	return makeTable(items)
}

// record makes a table of one field.
func (e *Engine) record(name string, v lua.LValue) lua.LValue {
	t := e.newTable(0)
	e.set(t, lua.LString(name), v)
	return t.value()
}

func (t *table) value() lua.LValue { return &t.LTable }

// empty resets KEYS or ARGV, and keeps a small array for the next script.
func (t *table) empty() {
	if t.added > 0 || t.size > codegen.DenseItems {
		*t = *makeTable(0)
		t.dense = true
	}
	for t.Metatable = lua.LNil; t.size > 0; t.size-- {
		t.RawSetInt(t.size, lua.LNil)
		t.Remove(t.size)
	}
}

// position gives a key that is a positive integer as an int.
func position(key lua.LValue) (int, bool) {
	n, ok := key.(lua.LNumber)
	if !ok || !(n >= 1 && n <= 1<<53) {
		return 0, false
	}
	return int(n), lua.LNumber(int(n)) == n
}

func (t *table) item(i int) lua.LValue {
	switch {
	case i < 1:
		return t.RawGetH(lua.LNumber(i))
	case i <= t.size:
		return t.RawGetInt(i)
	case t.sparse > 0:
		return t.RawGetH(sparse{lua.LNumber(i)})
	}
	return lua.LNil
}

// get reads a key, with no metamethod.
func (e *Engine) get(t *table, key lua.LValue) lua.LValue {
	if i, ok := position(key); ok {
		return t.item(i)
	}
	if s, ok := key.(lua.LString); ok {
		e.spend(1 + len(s)/copiedPerUnit)
		return t.RawGetString(string(s))
	}
	return t.RawGetH(key)
}

func (e *Engine) checkWritable(t *table) {
	if t.readOnly {
		e.failOperation("Attempt to modify a readonly table")
	}
}

// set writes a key, with no metamethod.
func (e *Engine) set(t *table, key, v lua.LValue) {
	if i, ok := position(key); ok {
		e.setItem(t, i, v)
		return
	}
	e.checkWritable(t)
	switch k := key.(type) {
	case *lua.LNilType:
		e.failOperation("table index is nil")
	case lua.LNumber:
		if math.IsNaN(float64(k)) {
			e.failOperation("table index is NaN")
		}
	case lua.LString:
		e.spend(len(k) / copiedPerUnit)
	}
	e.setInHash(t, key, v)
}

// setInHash returns the change in the number of keys.
func (e *Engine) setInHash(t *table, key, v lua.LValue) (change int) {
	e.spend(hashWork / 2)
	switch had := t.RawGetH(key) != lua.LNil; {
	case !had && v == lua.LNil:
		return 0
	case !had:
		const smallestMap = 8
		if t.added == 0 {
			e.allocate(firstKeyBytes)
		} else if t.added >= smallestMap {
			e.allocate(keyBytes)
		}
		e.spend(hashWork)
		t.added++
		t.first, change = nil, 1
	case v == lua.LNil:
		t.deleted++
		change = -1
	}
	t.RawSetH(key, v)
	return change
}

func (e *Engine) setItem(t *table, i int, v lua.LValue) {
	e.checkWritable(t)
	switch {
	case i < 1:
		e.setInHash(t, lua.LNumber(i), v)
	case i <= t.size:
		t.RawSetInt(i, v)
	case v != lua.LNil && (i == t.size+1 || t.dense && i <= codegen.DenseItems):
		for t.size < i-1 {
			e.extend(t, lua.LNil)
		}
		e.extend(t, v)
	default:
		t.sparse += e.setInHash(t, sparse{lua.LNumber(i)}, v)
	}
}

// extend lengthens the array by v, which may be nil, and by the sparse keys that then follow on.
func (e *Engine) extend(t *table, v lua.LValue) {
	for {
		e.allocate(2 * slotBytes) // the array grows by copying
		if t.size++; t.size >= lua.MaxArrayIndex {
			e.fail("table overflow")
		}
		t.RawSetInt(t.size, v)
		if v = t.item(t.size + 1); v == lua.LNil {
			return
		}
		t.sparse += e.setInHash(t, sparse{lua.LNumber(t.size + 1)}, lua.LNil)
	}
}

// length is "#": a key that is set and whose successor is not.
func (t *table) length() int {
	if t.size == 0 || t.RawGetInt(t.size) != lua.LNil {
		return t.size
	}
	set, unset := 0, t.size
	for unset-set > 1 {
		if middle := (set + unset) / 2; t.RawGetInt(middle) == lua.LNil {
			unset = middle
		} else {
			set = middle
		}
	}
	return set
}
