package codegen

import (
	"slices"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/syntax"
)

// block generates statements, and frees the registers of their variables.
func (f *function) block(body []syntax.Stmt) {
	free := f.free
	f.statements(body)
	f.free = free
}

func (f *function) statements(body []syntax.Stmt) {
	for _, s := range body {
		first := f.free
		switch s := s.(type) {
		case *syntax.Declare:
			f.pushExactly(s.Values, len(s.Variables))
			f.bind(first, s.Variables...)
		case *syntax.DeclareFunction:
			f.declareFunction(s)
		default:
			f.statement(s)
			f.free = first
		}
	}
}

func (f *function) statement(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.Assign:
		f.assign(s)
	case *syntax.Invoke:
		f.call(lua.OP_CALL, s.Call, 0)
	case *syntax.Do:
		f.block(s.Body)
	case *syntax.If:
		f.ifStatement(s)
	case *syntax.Return:
		f.returnStatement(s.Values)
	case *syntax.Break:
		f.breaks = append(f.breaks, f.jump(lua.OP_JMP, 0))
	default:
		outer := f.breaks
		f.breaks = nil
		f.loop(s)
		f.aim(f.here(), f.breaks...)
		f.breaks = outer
	}
}

func (f *function) declareFunction(s *syntax.DeclareFunction) {
	if !boxed(s.Variable) {
		f.bind(f.free, s.Variable) // the closure is in its register by the time it copies that
		f.push(s.Function)
		return
	}
	f.bind(f.push(&syntax.Nil{}), s.Variable)
	f.storeLocal(s.Variable, f.push(s.Function))
	f.free--
}

func (f *function) ifStatement(s *syntax.If) {
	var exits []int
	for i, clause := range s.Clauses {
		fails := f.branch(clause.Condition, false, nil)
		f.block(clause.Body)
		if i < len(s.Clauses)-1 || len(s.Else) > 0 {
			exits = append(exits, f.jump(lua.OP_JMP, 0))
		}
		f.aim(f.here(), fails...)
	}
	f.block(s.Else)
	f.aim(f.here(), exits...)
}

func (f *function) returnStatement(values []syntax.Expr) {
	if len(values) == 1 {
		if call, ok := values[0].(*syntax.Call); ok {
			f.call(lua.OP_TAILCALL, call, allValues)
			return
		}
	}
	first := f.free
	if f.pushAll(values) {
		f.emit(lua.OP_RETURN, first, 0, 0)
	} else {
		f.emit(lua.OP_RETURN, first, len(values)+1, 0)
	}
}

func (f *function) loop(s syntax.Stmt) {
	start, base := f.here(), f.free
	switch s := s.(type) {
	case *syntax.While:
		f.breaks = f.branch(s.Condition, false, nil)
		f.block(s.Body)
		f.aim(start, f.jump(lua.OP_JMP, 0))
	case *syntax.Repeat:
		f.statements(s.Body)
		f.aim(start, f.branch(s.Condition, false, nil)...)
	case *syntax.NumericFor:
		for _, bound := range s.Bounds {
			if _, literal := bound.(*syntax.Number); literal {
				f.push(bound)
			} else {
				f.operate(ForBound, s.Line, bound)
			}
		}
		f.line = s.Line
		body := f.forBody(f.jump(lua.OP_FORPREP, base), s.Body, s.Variable)
		f.line = s.Line
		f.aim(body, f.jump(lua.OP_FORLOOP, base))
	case *syntax.GenericFor:
		f.pushExactly(s.Values, 3)
		body := f.forBody(f.jump(lua.OP_JMP, 0), s.Body, s.Variables...)
		f.line = s.Line
		f.emit(lua.OP_TFORLOOP, base, 0, len(s.Variables))
		f.note(Name{"local", "(for generator)"})
		f.aim(body, f.jump(lua.OP_JMP, 0))
	}
}

// forBody generates a loop's body, aims entry at the test that follows it, and returns its start.
func (f *function) forBody(entry int, body []syntax.Stmt, variables ...*syntax.Variable) int {
	start := f.here()
	f.bind(f.reserve(len(variables)), variables...)
	f.block(body)
	f.aim(f.here(), entry)
	return start
}

// indexed is the table and key that a target names, or nil for a local variable.
func indexed(target syntax.Expr) *syntax.Index {
	if global, ok := target.(*syntax.Global); ok {
		return globalAsIndex(global)
	}
	index, _ := target.(*syntax.Index)
	return index
}

// assign evaluates every table, key and value before it stores anything, then stores from the right.
func (f *function) assign(s *syntax.Assign) {
	if len(s.Targets) == 1 && len(s.Values) == 1 && f.assignOne(s) {
		return
	}
	places := make([]int, len(s.Targets))
	for i, target := range s.Targets {
		if index := indexed(target); index != nil {
			places[i] = f.push(index.Object)
			f.push(index.Key)
		}
	}
	values := f.free
	f.pushExactly(s.Values, len(s.Targets))
	for i, target := range slices.Backward(s.Targets) {
		if local, ok := target.(*syntax.Local); ok {
			f.storeLocal(local.Variable, values+i)
			continue
		}
		base := f.pushHelper(Set)
		f.pushRegister(places[i])
		f.pushRegister(places[i] + 1)
		f.pushRegister(values + i)
		f.finishSet(base, indexed(target), s.Line)
	}
}

// assignOne generates the two commonest assignments without copies.
func (f *function) assignOne(s *syntax.Assign) bool {
	if index := indexed(s.Targets[0]); index != nil {
		base := f.pushHelper(Set)
		f.push(index.Object)
		f.push(index.Key)
		f.push(s.Values[0])
		f.finishSet(base, index, s.Line)
		return true
	}
	to, plain := f.register(s.Targets[0])
	value, binary := s.Values[0].(*syntax.Binary)
	return plain && binary && f.arithmetic(to, value)
}

func (f *function) finishSet(base int, target *syntax.Index, line int) {
	f.line = line
	f.finishCall(lua.OP_CALL, base, false, 0)
	f.noteOperands(target.Object)
}

func (f *function) storeLocal(v *syntax.Variable, from int) {
	if !boxed(v) {
		f.emit(lua.OP_MOVE, f.registers[v], from, 0)
		return
	}
	box := f.reserve(1)
	f.fetch(box, v)
	f.emit(lua.OP_SETTABLE, box, boxKey, from)
	f.free--
}
