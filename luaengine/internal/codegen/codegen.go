// Package codegen turns a syntax tree into bytecode for gopher-lua's virtual machine. It stands in
// for that library's compiler, which gets assignments, constructors and closures wrong, and takes
// quadratic time. It also steers round the machine's own faults: an operation that the machine
// would get wrong, or whose cost it cannot count, becomes a call of a Helper.
//
// The package knows nothing of Redis, or of what the helpers do.
package codegen

import (
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/syntax"
)

// Helper names a function that the generated code calls.
type Helper int

// The helpers, with their arguments.
const (
	Get        Helper = iota // object, key
	Set                      // object, key, value
	NewTable                 // items...
	SetItems                 // table, first index, items...
	NewArg                   // extra arguments...; gives the table "arg"
	NewClosure               // count of upvalues; only bills for the closure that follows
	Concat                   // operands...
	Length                   // operand
	Negate                   // operand
	Multiply                 // left, right
	Divide                   // left, right
	Modulo                   // left, right
	Power                    // left, right
	ForBound                 // a bound; gives a number if it can
	HelperCount
)

// DenseItems is how many leading items of a Runtime.Dense table the machine may read by itself.
const DenseItems = 64

// Runtime is what the generated code is linked to.
type Runtime struct {
	Helpers [HelperCount]*lua.LFunction
	// Globals never change, so a name in it is looked up once, at compile time.
	Globals *lua.LTable
	// Frozen reports whether a table never changes, so that the same goes for its fields.
	Frozen func(*lua.LTable) bool
	// Dense reports whether a table keeps the keys 1 to DenseItems in gopher-lua's array.
	Dense func(*lua.LTable) bool
	// Quiet maps a function to one that does the same but builds no result.
	Quiet map[lua.LValue]lua.LValue
}

const (
	maxRegisters = 250
	maxConstants = 1 << 18
	maxJump      = 1<<17 - 1
	constantBit  = 1 << 8 // marks an operand as a constant's index
	allValues    = -1     // as a count: as many values as there are
	// maxHeight bounds recursion over chains such as a+b+c..., which the parser does not see as nested.
	maxHeight = 10_000
)

// function is the state of one function's generation.
type function struct {
	runtime   *Runtime
	tree      *syntax.Function
	proto     *lua.FunctionProto
	source    *SourceMap
	constants map[lua.LValue]int
	registers map[*syntax.Variable]int
	free      int   // the first unused register
	line      int   // given to each new instruction
	height    int   // of the expression in hand
	breaks    []int // jumps out of the innermost loop
}

// Generate generates the code of a chunk. An error is a *syntax.Error.
func Generate(chunk *syntax.Function, chunkName string, runtime *Runtime) (proto *lua.FunctionProto, err error) {
	defer syntax.Catch(&err)
	return generate(chunk, chunkName, runtime, 0), nil
}

func generate(tree *syntax.Function, chunkName string, runtime *Runtime, height int) *lua.FunctionProto {
	f := &function{
		runtime: runtime, tree: tree, line: max(tree.Line, 1), height: height,
		proto:     &lua.FunctionProto{NumParameters: uint8(len(tree.Params)), NumUpvalues: uint8(len(tree.Upvalues))},
		source:    &SourceMap{ChunkName: chunkName},
		constants: map[lua.LValue]int{},
		registers: map[*syntax.Variable]int{},
	}
	f.constant(lua.LNumber(1)) // boxKey
	f.reserve(len(tree.Params))
	f.bind(0, tree.Params...)
	if tree.Variadic {
		f.proto.IsVarArg = lua.VarArgIsVarArg
	}
	if tree.Arg != nil && tree.Arg.Used {
		if tree.UsesDots {
			f.push(&syntax.Nil{})
		} else {
			f.callHelper(NewArg, 1, &syntax.Dots{})
		}
		f.bind(f.free-1, tree.Arg)
	}
	f.block(tree.Body)
	f.emit(lua.OP_RETURN, 0, 1, 0)
	f.source.attach(f.proto)
	return f.proto
}

func (f *function) fail(message string) { panic(&syntax.Error{Line: f.line, Message: message}) }

// reserve takes the next n registers and returns the first.
func (f *function) reserve(n int) int {
	first := f.free
	if f.free += n; f.free > maxRegisters {
		f.fail("function or expression too complex")
	}
	// A tail call loses the callee's last register, and a variadic call writes one past the parameters.
	f.proto.NumUsedRegisters = max(f.proto.NumUsedRegisters, uint8(f.free+2))
	return first
}

func (f *function) emit(op, a, b, c int) { f.emitWide(op, a, c<<9|b) }

func (f *function) emitWide(op, a, bx int) {
	f.proto.Code = append(f.proto.Code, uint32(op<<26|a<<18|bx))
	f.source.lines = append(f.source.lines, int32(f.line))
}

func (f *function) here() int { return len(f.proto.Code) }

// jump emits an instruction whose target is set by aim.
func (f *function) jump(op, a int) int {
	f.emitWide(op, a, 0)
	return f.here() - 1
}

func (f *function) aim(target int, jumps ...int) {
	for _, pc := range jumps {
		distance := target - pc - 1
		if distance > maxJump || distance < -maxJump {
			f.fail("control structure too long")
		}
		f.proto.Code[pc] |= uint32(distance + maxJump)
	}
}

func (f *function) constant(v lua.LValue) int {
	key := v
	if n, ok := v.(lua.LNumber); ok && n == 0 && math.Signbit(float64(n)) {
		key = nil // a map takes -0 for 0
	}
	index, ok := f.constants[key]
	if !ok {
		if index = len(f.proto.Constants); index >= maxConstants {
			f.fail("constant table overflow")
		}
		f.constants[key] = index
		f.proto.Constants = append(f.proto.Constants, v)
	}
	return index
}

func (f *function) pushConstant(v lua.LValue) int {
	f.emitWide(lua.OP_LOADK, f.reserve(1), f.constant(v))
	return f.free - 1
}

func (f *function) pushRegister(r int) { f.emit(lua.OP_MOVE, f.reserve(1), r, 0) }

// closure pushes a new closure. No upvalue stays open: gopher-lua closes the wrong ones when an
// error is caught, and searches them all at each return. So a closure takes a copy of each variable,
// and a variable that may change later lives in a box that the copies share.
func (f *function) closure(tree *syntax.Function) {
	f.callHelper(NewClosure, 0, &syntax.Number{Value: float64(len(tree.Upvalues))})
	if len(f.proto.FunctionPrototypes) >= maxConstants {
		f.fail("constant table overflow")
	}
	inner := generate(tree, f.source.ChunkName, f.runtime, f.height)
	f.emitWide(lua.OP_CLOSURE, f.reserve(1), len(f.proto.FunctionPrototypes))
	f.proto.FunctionPrototypes = append(f.proto.FunctionPrototypes, inner)
	for _, v := range tree.Upvalues {
		f.fetch(0, v) // operands of OP_CLOSURE
	}
	f.emit(lua.OP_CLOSE, 0, 0, 0)
}

// boxKey is the operand under which a box, a table that no script sees, holds its value.
const boxKey = constantBit

func boxed(v *syntax.Variable) bool { return v.Captured && v.Assigned }

// bind makes variables of the values in the registers from first on.
func (f *function) bind(first int, variables ...*syntax.Variable) {
	for i, v := range variables {
		f.registers[v] = first + i
		if boxed(v) {
			box := f.reserve(1)
			f.emit(lua.OP_NEWTABLE, box, 1, 0)
			f.emit(lua.OP_SETTABLE, box, boxKey, first+i)
			f.emit(lua.OP_MOVE, first+i, box, 0)
			f.free--
		}
	}
}

// fetch copies a variable, or its box, to a register.
func (f *function) fetch(to int, v *syntax.Variable) {
	if v.Owner == f.tree {
		f.emit(lua.OP_MOVE, to, f.registers[v], 0)
	} else {
		f.emit(lua.OP_GETUPVAL, to, slices.Index(f.tree.Upvalues, v), 0)
	}
}
