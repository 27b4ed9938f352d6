package codegen

import (
	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/syntax"
)

// spreads reports whether e gives any number of values at the end of a list.
func spreads(e syntax.Expr) bool {
	switch e.(type) {
	case *syntax.Call, *syntax.Dots:
		return true
	}
	return false
}

// pushMany pushes count values of a call or of "...".
func (f *function) pushMany(e syntax.Expr, count int) {
	if call, ok := e.(*syntax.Call); ok {
		f.call(lua.OP_CALL, call, count)
		return
	}
	f.emit(lua.OP_VARARG, f.free, count+1, 0)
	f.reserve(max(count, 0))
}

// pushAll pushes a list, and reports whether its length is known only at run time.
func (f *function) pushAll(list []syntax.Expr) (open bool) {
	for i, e := range list {
		if i == len(list)-1 && spreads(e) {
			f.pushMany(e, allValues)
			return true
		}
		f.push(e)
	}
	return false
}

// pushExactly pushes a list, cut or padded with nil to count values.
func (f *function) pushExactly(list []syntax.Expr, count int) {
	end := f.free + count
	for i, e := range list {
		if i == len(list)-1 && spreads(e) {
			f.pushMany(e, max(end-f.free, 0))
		} else {
			f.push(e)
		}
	}
	if f.free < end {
		f.emit(lua.OP_LOADNIL, f.reserve(end-f.free), end-1, 0)
	}
	f.free = end
}

// finishCall calls the function in register base with all that was pushed since.
func (f *function) finishCall(op, base int, open bool, results int) {
	width := f.free - base
	if open {
		width = 0
	}
	f.emit(op, base, width, results+1)
	f.free = base
	f.reserve(max(results, 0))
}

func (f *function) call(op int, e *syntax.Call, results int) {
	base, name := f.free, f.nameOf(e.Callee)
	switch quiet := f.runtime.Quiet[f.known(e.Callee)]; {
	case e.Method != "":
		f.push(e.Callee)
		f.pushRegister(base)
		key := f.operand(&syntax.String{Value: e.Method})
		f.line = e.Line
		f.emit(lua.OP_GETTABLE, base, base, key)
		f.noteOperands(e.Callee)
		f.free, name = base+2, Name{"method", e.Method}
	case quiet != nil && results == 0:
		f.pushConstant(quiet)
	default:
		f.push(e.Callee)
	}
	open := f.pushAll(e.Args)
	f.line = e.Line
	f.finishCall(op, base, open, results)
	f.note(name)
}

func (f *function) pushHelper(helper Helper) int { return f.pushConstant(f.runtime.Helpers[helper]) }

func (f *function) callHelper(helper Helper, results int, args ...syntax.Expr) {
	base := f.pushHelper(helper)
	f.finishCall(lua.OP_CALL, base, f.pushAll(args), results)
}

// operate pushes the result of a helper that stands in for an operator.
func (f *function) operate(helper Helper, line int, operands ...syntax.Expr) {
	base, first, rest := f.free, operands[0], operands[1:]
	switch _, simple := bare(first).(*syntax.Local); {
	case helper != Concat && len(rest) == 1 && f.readLast(first):
		f.pushHelper(helper)
		f.pushConstant(lua.LNil)
		f.push(rest[0])
		f.emit(lua.OP_MOVE, base+1, f.push(first), 0)
		f.free, rest = f.free-1, nil
	case simple || f.known(first) != nil:
		f.pushHelper(helper)
		f.push(first)
	default: // the operand goes first, so that a long chain such as a[i][j][k] needs no more registers
		f.pushRegister(f.push(first))
		f.emitWide(lua.OP_LOADK, base, f.constant(f.runtime.Helpers[helper]))
	}
	for _, operand := range rest {
		f.push(operand)
	}
	f.line = line
	f.finishCall(lua.OP_CALL, base, false, 1)
	f.noteOperands(operands...)
}

// itemsPerCall is how many list items of a constructor wait in registers.
const itemsPerCall = 50

func (f *function) table(e *syntax.Table) {
	var items []syntax.Expr
	for _, field := range e.Fields {
		if field.Key == nil {
			items = append(items, field.Value)
		}
	}
	if len(items) == len(e.Fields) && len(items) <= itemsPerCall {
		f.callHelper(NewTable, 1, items...)
		return
	}
	f.callHelper(NewTable, 1)
	table, stored, waiting := f.free-1, 0, 0
	for i, field := range e.Fields {
		last, open := i == len(e.Fields)-1, false
		if field.Key != nil {
			base := f.pushHelper(Set)
			f.pushRegister(table)
			f.push(field.Key)
			f.push(field.Value)
			f.line = field.Line
			f.finishCall(lua.OP_CALL, base, false, 0)
		} else {
			if waiting == 0 {
				f.pushHelper(SetItems)
				f.pushRegister(table)
				f.pushConstant(lua.LNumber(stored + 1))
			}
			if waiting++; last {
				open = f.pushAll(items[len(items)-1:])
			} else {
				f.push(field.Value)
			}
		}
		if waiting == itemsPerCall || last && waiting > 0 {
			f.finishCall(lua.OP_CALL, table+1, open, 0)
			stored, waiting = stored+waiting, 0
		}
	}
}
