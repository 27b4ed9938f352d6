package syntax

func (p *parser) atBlockEnd() bool {
	switch p.token.kind {
	case "else", "elseif", "end", "until", kindEnd:
		return true
	}
	return false
}

func (p *parser) statements() (body []Stmt) {
	p.descend()
	for last := false; !last && !p.atBlockEnd(); p.accept(";") {
		last = p.token.kind == "return" || p.token.kind == "break"
		body = append(body, p.statement())
	}
	p.ascend()
	return body
}

// forget ends the scope of all but the first n variables.
func (s *scope) forget(n int) { s.visible = s.visible[:n] }

func (p *parser) block() []Stmt {
	defer p.scope.forget(len(p.scope.visible))
	return p.statements()
}

func (p *parser) loopBody(opener string, line int) []Stmt {
	p.scope.loops++
	body := p.block()
	p.scope.loops--
	p.close("end", opener, line)
	return body
}

func (p *parser) statement() Stmt {
	line := p.line
	switch {
	case p.accept("if"):
		return p.ifStatement(line)
	case p.accept("while"):
		condition := p.expression()
		p.expect("do")
		return &While{Clause: Clause{condition, p.loopBody("while", line)}}
	case p.accept("do"):
		body := p.block()
		p.close("end", "do", line)
		return &Do{Body: body}
	case p.accept("for"):
		return p.forStatement(line)
	case p.accept("repeat"):
		defer p.scope.forget(len(p.scope.visible))
		p.scope.loops++
		body := p.statements()
		p.scope.loops--
		p.close("until", "repeat", line)
		return &Repeat{Clause: Clause{p.expression(), body}}
	case p.accept("function"):
		return p.functionStatement(line)
	case p.accept("local"):
		return p.localStatement()
	case p.accept("return"):
		if p.atBlockEnd() || p.token.kind == ";" {
			return &Return{}
		}
		return &Return{Values: p.expressions()}
	case p.accept("break"):
		if p.scope.loops == 0 {
			p.fail("no loop to break")
		}
		return &Break{}
	}
	return p.callOrAssignment()
}

func (p *parser) ifStatement(line int) Stmt {
	s := &If{}
	for more := true; more; more = p.accept("elseif") {
		condition := p.expression()
		p.expect("then")
		s.Clauses = append(s.Clauses, Clause{condition, p.block()})
	}
	if p.accept("else") {
		s.Else = p.block()
	}
	p.close("end", "if", line)
	return s
}

func (p *parser) names() []string {
	names := []string{p.name()}
	for p.accept(",") {
		names = append(names, p.name())
	}
	return names
}

func (p *parser) forStatement(line int) Stmt {
	defer p.scope.forget(len(p.scope.visible))
	p.declare("", "", "") // the loop's own state counts towards the limit
	names := p.names()
	if len(names) == 1 && p.accept("=") {
		s := &NumericFor{Bounds: [3]Expr{p.expression(), nil, &Number{Value: 1}}}
		p.expect(",")
		s.Bounds[1] = p.expression()
		if p.accept(",") {
			s.Bounds[2] = p.expression()
		}
		p.expect("do")
		s.Line, s.Variable = p.lastLine, p.declare(names...)[0]
		s.Body = p.loopBody("for", line)
		return s
	}
	if len(names) == 1 && p.token.kind != "in" {
		p.fail("'=' or 'in' expected")
	}
	p.expect("in")
	s := &GenericFor{Line: p.line}
	s.Values = p.expressions()
	p.expect("do")
	s.Variables = p.declare(names...)
	s.Body = p.loopBody("for", line)
	return s
}

func (p *parser) functionStatement(line int) Stmt {
	target := p.variable()
	for p.accept(".") {
		target = p.field(target)
	}
	var self []string
	if p.accept(":") {
		target, self = p.field(target), []string{"self"}
	}
	return &Assign{Targets: []Expr{p.target(target)}, Values: []Expr{p.function(line, self...)}, Line: line}
}

func (p *parser) localStatement() Stmt {
	if p.accept("function") {
		v := p.declare(p.name())[0]
		return &DeclareFunction{Variable: v, Function: p.function(p.line)}
	}
	s, names := &Declare{}, p.names()
	if p.accept("=") {
		s.Values = p.expressions()
	}
	s.Variables = p.declare(names...)
	return s
}

func (p *parser) callOrAssignment() Stmt {
	first := p.suffixed()
	if call, ok := first.(*Call); ok {
		return &Invoke{Call: call}
	}
	s := &Assign{Targets: []Expr{p.target(first)}}
	for p.accept(",") {
		s.Targets = append(s.Targets, p.target(p.suffixed()))
	}
	p.expect("=")
	s.Values = p.expressions()
	s.Line = p.lastLine
	return s
}

// target checks that e can be assigned to.
func (p *parser) target(e Expr) Expr {
	switch e := e.(type) {
	case *Local:
		e.Assigned = true
	case *Global, *Index:
	default:
		p.fail("syntax error")
	}
	return e
}
