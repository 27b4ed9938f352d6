package codegen

import (
	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/syntax"
)

// bare strips parentheses, for a place that takes one value anyway.
func bare(e syntax.Expr) syntax.Expr {
	for {
		paren, ok := e.(*syntax.Paren)
		if !ok {
			return e
		}
		e = paren.Inner
	}
}

// known is e's value if that is fixed at compile time, as for a literal or redis.call; else nil.
func (f *function) known(e syntax.Expr) lua.LValue {
	switch e := bare(e).(type) {
	case *syntax.Nil:
		return lua.LNil
	case *syntax.Bool:
		return lua.LBool(e.Value)
	case *syntax.Number:
		return lua.LNumber(e.Value)
	case *syntax.String:
		return lua.LString(e.Value)
	case *syntax.Global:
		return present(f.runtime.Globals, e.Name)
	case *syntax.Index:
		global, isGlobal := e.Object.(*syntax.Global)
		if key, ok := e.Key.(*syntax.String); ok && isGlobal {
			if library, ok := f.known(global).(*lua.LTable); ok && f.runtime.Frozen(library) {
				return present(library, key.Value)
			}
		}
	}
	return nil
}

func present(t *lua.LTable, key string) lua.LValue {
	if v := t.RawGetString(key); v != lua.LNil {
		return v
	}
	return nil
}

// register is where e already is, if it is a plain local variable.
func (f *function) register(e syntax.Expr) (int, bool) {
	if local, ok := bare(e).(*syntax.Local); ok && local.Owner == f.tree && !boxed(local.Variable) {
		return f.registers[local.Variable], true
	}
	return 0, false
}

func (f *function) inRegister(e syntax.Expr) int {
	if r, ok := f.register(e); ok {
		return r
	}
	return f.push(e)
}

// operand gives e as a constant or a register.
func (f *function) operand(e syntax.Expr) int {
	if v := f.known(e); v != nil {
		if index := f.constant(v); index < constantBit {
			return index | constantBit
		}
	}
	return f.inRegister(e)
}

// readLast reports whether an operator's left side is read after its right. Lua does so for a local
// variable, which shows when the right side calls a function that assigns to it.
func (f *function) readLast(left syntax.Expr) bool {
	local, ok := bare(left).(*syntax.Local)
	return ok && local.Owner == f.tree && boxed(local.Variable)
}

// operands evaluates both sides of an operator.
func (f *function) operands(e *syntax.Binary) (left, right int) {
	if f.readLast(e.Left) {
		right = f.operand(e.Right)
		left = f.operand(e.Left)
	} else {
		left = f.operand(e.Left)
		right = f.operand(e.Right)
	}
	f.line = e.Line
	return left, right
}

func (f *function) descend() {
	if f.height++; f.height > maxHeight {
		f.fail(syntax.TooDeep)
	}
}

// push evaluates e to one value in the first free register, and returns that.
func (f *function) push(e syntax.Expr) int {
	if v := f.known(e); v != nil {
		return f.pushConstant(v)
	}
	f.descend()
	to := f.free
	switch e := bare(e).(type) {
	case *syntax.Local:
		f.fetch(f.reserve(1), e.Variable)
		if boxed(e.Variable) {
			f.emit(lua.OP_GETTABLE, to, to, boxKey)
		}
	case *syntax.Global:
		f.index(to, globalAsIndex(e))
	case *syntax.Index:
		f.index(to, e)
	case *syntax.Dots, *syntax.Call:
		f.pushMany(e, 1)
	case *syntax.Function:
		f.closure(e)
	case *syntax.Table:
		f.table(e)
	case *syntax.Unary:
		f.unary(to, e)
	case *syntax.Binary:
		f.binary(to, e)
	}
	f.height--
	f.free = to
	return f.reserve(1)
}

func globalAsIndex(e *syntax.Global) *syntax.Index {
	return &syntax.Index{Object: &syntax.Global{Name: "_G"}, Key: &syntax.String{Value: e.Name}, Line: e.Line}
}

// direct reports whether the machine can index by itself: the key is cheap to hash, and is where
// gopher-lua looks for it.
func (f *function) direct(e *syntax.Index) bool {
	const cheapKeyBytes = 128
	switch key := e.Key.(type) {
	case *syntax.String:
		return len(key.Value) <= cheapKeyBytes
	case *syntax.Number:
		t, ok := f.known(e.Object).(*lua.LTable)
		return ok && f.runtime.Dense(t) && key.Value <= DenseItems
	}
	return false
}

func (f *function) index(to int, e *syntax.Index) {
	if !f.direct(e) {
		f.operate(Get, e.Line, e.Object, e.Key)
		return
	}
	object := f.inRegister(e.Object)
	key := f.operand(e.Key)
	f.line = e.Line
	f.emit(lua.OP_GETTABLE, to, object, key)
	f.noteOperands(e.Object)
}

func (f *function) unary(to int, e *syntax.Unary) {
	switch e.Operator {
	case "#":
		f.operate(Length, e.Line, e.Operand)
	case "-":
		f.operate(Negate, e.Line, e.Operand)
	default:
		f.emit(lua.OP_NOT, to, f.inRegister(e.Operand), 0)
	}
}

// The machine turns a result of -0 into 0, which a product can give from ordinary numbers, and has
// its own idea of "%". So only sums and differences are left to it.
var (
	arithmeticOps     = map[string]int{"+": lua.OP_ADD, "-": lua.OP_SUB}
	arithmeticHelpers = map[string]Helper{"*": Multiply, "/": Divide, "%": Modulo, "^": Power}
)

// arithmetic is the one kind of expression that may write to any register.
func (f *function) arithmetic(to int, e *syntax.Binary) bool {
	op, ok := arithmeticOps[e.Operator]
	if ok {
		left, right := f.operands(e)
		f.emit(op, to, left, right)
		f.noteOperands(e.Left, e.Right)
	}
	return ok
}

func (f *function) binary(to int, e *syntax.Binary) {
	if f.arithmetic(to, e) {
		return
	}
	if helper, ok := arithmeticHelpers[e.Operator]; ok {
		f.operate(helper, e.Line, e.Left, e.Right)
		return
	}
	switch e.Operator {
	case "..":
		f.operate(Concat, e.Line, concatOperands(e)...)
	case "and", "or":
		f.push(e.Left)
		f.emit(lua.OP_TEST, to, 0, bit(e.Operator == "or"))
		decided := f.jump(lua.OP_JMP, 0)
		f.free = to
		f.push(e.Right)
		f.aim(f.here(), decided)
	default:
		holds := f.branch(e, true, nil)
		f.emit(lua.OP_LOADBOOL, to, 0, 1) // skips the next
		f.aim(f.here(), holds...)
		f.emit(lua.OP_LOADBOOL, to, 1, 0)
	}
}

func concatOperands(e *syntax.Binary) (operands []syntax.Expr) {
	for {
		operands = append(operands, e.Left)
		next, ok := e.Right.(*syntax.Binary)
		if !ok || next.Operator != ".." {
			return append(operands, e.Right)
		}
		e = next
	}
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

var comparisons = map[string]struct {
	op               int
	swapped, negated bool
}{
	"==": {op: lua.OP_EQ}, "~=": {op: lua.OP_EQ, negated: true},
	"<": {op: lua.OP_LT}, ">": {op: lua.OP_LT, swapped: true},
	"<=": {op: lua.OP_LE}, ">=": {op: lua.OP_LE, swapped: true},
}

// branch appends to jumps those that are taken when e's truth is as given; otherwise the code goes on.
func (f *function) branch(e syntax.Expr, when bool, jumps []int) []int {
	f.descend()
	defer func(free int) { f.free, f.height = free, f.height-1 }(f.free)
	switch e := bare(e).(type) {
	case *syntax.Unary:
		if e.Operator == "not" {
			return f.branch(e.Operand, !when, jumps)
		}
	case *syntax.Binary:
		if c, ok := comparisons[e.Operator]; ok {
			left, right := f.operands(e)
			if c.swapped {
				left, right = right, left
			}
			f.emit(c.op, bit(when != c.negated), left, right)
			return append(jumps, f.jump(lua.OP_JMP, 0))
		}
		if decisive := e.Operator == "or"; decisive || e.Operator == "and" {
			if when == decisive {
				return f.branch(e.Right, when, f.branch(e.Left, when, jumps))
			}
			decided := f.branch(e.Left, decisive, nil)
			jumps = f.branch(e.Right, when, jumps)
			f.aim(f.here(), decided...)
			return jumps
		}
	}
	f.emit(lua.OP_TEST, f.inRegister(e), 0, bit(when))
	return append(jumps, f.jump(lua.OP_JMP, 0))
}
