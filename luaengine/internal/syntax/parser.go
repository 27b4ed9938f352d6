package syntax

import (
	"fmt"
	"slices"
)

// Lua's limits on one function.
const (
	maxLocals   = 200
	maxUpvalues = 60
)

type parser struct {
	lexer
	token     token
	lastLine  int // of the token before this one
	peeked    bool
	depthLeft int
	scope     *scope
}

// scope is a function that is being parsed.
type scope struct {
	function *Function
	outer    *scope
	visible  []*Variable
	loops    int
}

// Parse parses a chunk whose blocks and expressions nest at most maxDepth deep. An error is an *Error.
func Parse(source string, maxDepth int) (chunk *Function, err error) {
	defer Catch(&err)
	chunk = &Function{Variadic: true}
	p := &parser{lexer: lexer{source: source, line: 1}, depthLeft: maxDepth, scope: &scope{function: chunk}}
	p.next()
	chunk.Body = p.statements()
	p.expect(kindEnd)
	return chunk, nil
}

func (p *parser) next() {
	p.lastLine = p.line
	p.token = p.scan()
	if p.peeked {
		p.lastLine, p.peeked = p.line, false
	}
}

// peekKind is the kind of the next token. Lua then misses a line end before that token, and so
// accepts a call there that it would otherwise find ambiguous.
func (p *parser) peekKind() string {
	ahead := p.lexer
	p.peeked = true
	return ahead.scan().kind
}

func (p *parser) fail(message string) {
	near := p.token.text
	switch {
	case p.token.kind == kindEnd:
		near = kindEnd
	case p.token.kind == kindString && near[0] != '[':
		near = near[:1] + p.token.value + near[:1]
	case len(near) == 1 && (near[0] < ' ' || near[0] == 0x7f):
		near = fmt.Sprintf("char(%d)", near[0])
	}
	p.failNear(message, near)
}

func (p *parser) accept(kind string) bool {
	if p.token.kind != kind {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(kind string) {
	if !p.accept(kind) {
		p.fail("'" + kind + "' expected")
	}
}

// close expects the token that ends what opener began on a line.
func (p *parser) close(kind, opener string, line int) {
	if p.token.kind != kind && line != p.line {
		p.fail(fmt.Sprintf("'%s' expected (to close '%s' at line %d)", kind, opener, line))
	}
	p.expect(kind)
}

func (p *parser) name() string {
	name := p.token.text
	p.expect(kindName)
	return name
}

func (p *parser) descend() {
	if p.depthLeft--; p.depthLeft <= 0 {
		panic(&Error{p.line, TooDeep})
	}
}

func (p *parser) ascend() { p.depthLeft++ }

func (p *parser) checkLimit(f *Function, count, limit int, what string) {
	if count <= limit {
		return
	}
	who := "main function"
	if f.Line > 0 {
		who = fmt.Sprintf("function at line %d", f.Line)
	}
	panic(&Error{p.line, fmt.Sprintf("%s has more than %d %s", who, limit, what)})
}

// declare makes variables visible from here to the end of the block.
func (p *parser) declare(names ...string) []*Variable {
	s := p.scope
	p.checkLimit(s.function, len(s.visible)+len(names), maxLocals, "local variables")
	variables := make([]*Variable, len(names))
	for i, name := range names {
		variables[i] = &Variable{Name: name, Owner: s.function}
	}
	s.visible = append(s.visible, variables...)
	return variables
}

// variable parses a name, and finds what it stands for.
func (p *parser) variable() Expr {
	name := p.name()
	if v := p.resolve(p.scope, name); v != nil {
		v.Used = true
		return &Local{Variable: v}
	}
	return &Global{Name: name, Line: p.lastLine}
}

func (p *parser) resolve(s *scope, name string) *Variable {
	if s == nil {
		return nil
	}
	for _, v := range slices.Backward(s.visible) {
		if v.Name == name {
			return v
		}
	}
	f := s.function
	if i := slices.IndexFunc(f.Upvalues, func(v *Variable) bool { return v.Name == name }); i >= 0 {
		return f.Upvalues[i]
	}
	v := p.resolve(s.outer, name)
	if v != nil {
		v.Captured = true
		f.Upvalues = append(f.Upvalues, v)
		p.checkLimit(f, len(f.Upvalues), maxUpvalues, "upvalues")
	}
	return v
}

// function parses parameters and a body. A method starts with the parameter "self".
func (p *parser) function(line int, params ...string) *Function {
	f := &Function{Line: line}
	p.scope = &scope{function: f, outer: p.scope}
	p.expect("(")
	for more := p.token.kind != ")"; more; more = !f.Variadic && p.accept(",") {
		switch {
		case p.accept("..."):
			f.Variadic = true
		case p.token.kind == kindName:
			params = append(params, p.name())
		default:
			p.fail("<name> or '...' expected")
		}
	}
	f.Params = p.declare(params...)
	if f.Variadic {
		f.Arg = p.declare("arg")[0]
	}
	p.expect(")")
	f.Body = p.statements()
	p.close("end", "function", line)
	p.scope = p.scope.outer
	return f
}
