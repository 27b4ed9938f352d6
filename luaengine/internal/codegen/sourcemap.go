package codegen

import (
	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/syntax"
)

// Name is what an error message calls an operand, such as the "local" named "x". It may be empty.
type Name struct{ Kind, Name string }

// SourceMap ties a function's instructions to the source.
type SourceMap struct {
	ChunkName string
	lines     []int32
	names     map[int][]Name
}

// attach hides the map in a last constant. It also numbers the instructions where gopher-lua expects
// their lines, as a frame's "current line" is the only way to learn which one is running.
func (m *SourceMap) attach(proto *lua.FunctionProto) {
	proto.Constants = append(proto.Constants, &lua.LUserData{Value: m})
	proto.DbgSourcePositions = make([]int, len(proto.Code))
	for pc := range proto.Code {
		proto.DbgSourcePositions[pc] = pc
	}
}

// Site is one instruction of a generated function.
type Site struct {
	Proto *lua.FunctionProto
	PC    int
}

func (s Site) source() *SourceMap {
	return s.Proto.Constants[len(s.Proto.Constants)-1].(*lua.LUserData).Value.(*SourceMap)
}

// ChunkName is the name that the chunk was generated under.
func (s Site) ChunkName() string { return s.source().ChunkName }

// Line is the line of the source.
func (s Site) Line() int { return int(s.source().lines[s.PC]) }

// Name names an operand, counted from 0. For a call that is the callee, unless that is a Helper.
func (s Site) Name(operand int) Name {
	if names := s.source().names[s.PC]; operand < len(names) {
		return names[operand]
	}
	return Name{}
}

// Decode splits the instruction into its opcode and operands.
func (s Site) Decode() (op, a, b, c int) {
	word := int(s.Proto.Code[s.PC])
	return word >> 26, word >> 18 & 0xff, word & 0x1ff, word >> 9 & 0x1ff
}

// Value reads an operand while the instruction's frame is the current one.
func (s Site) Value(state *lua.LState, operand int) lua.LValue {
	if operand&constantBit != 0 {
		return s.Proto.Constants[operand&^constantBit]
	}
	return state.Get(operand + 1)
}

// note records the names of the last instruction's operands.
func (f *function) note(names ...Name) {
	if f.source.names == nil {
		f.source.names = map[int][]Name{}
	}
	f.source.names[f.here()-1] = names
}

func (f *function) noteOperands(operands ...syntax.Expr) {
	names := make([]Name, len(operands))
	for i, operand := range operands {
		if names[i] = f.nameOf(operand); names[i] != (Name{}) {
			f.note(names...)
		}
	}
}

func (f *function) nameOf(e syntax.Expr) Name {
	switch e := bare(e).(type) {
	case *syntax.Local:
		if e.Owner != f.tree {
			return Name{"upvalue", e.Name}
		}
		return Name{"local", e.Name}
	case *syntax.Global:
		return Name{"global", e.Name}
	case *syntax.Index:
		if key, ok := e.Key.(*syntax.String); ok {
			return Name{"field", key.Value}
		}
		return Name{"field", "?"}
	}
	return Name{}
}
