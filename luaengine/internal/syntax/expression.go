package syntax

const unaryPriority = 8

// priorities says how tightly a binary operator binds on each side; 0 for any other token.
func priorities(kind string) (left, right int) {
	switch kind {
	case "or":
		return 1, 1
	case "and":
		return 2, 2
	case "==", "~=", "<", "<=", ">", ">=":
		return 3, 3
	case "..":
		return 5, 4
	case "+", "-":
		return 6, 6
	case "*", "/", "%":
		return 7, 7
	case "^":
		return 10, 9
	}
	return 0, 0
}

func (p *parser) expression() Expr { return p.tighterThan(0) }

func (p *parser) expressions() []Expr {
	list := []Expr{p.expression()}
	for p.accept(",") {
		list = append(list, p.expression())
	}
	return list
}

func (p *parser) tighterThan(priority int) Expr {
	p.descend()
	e := p.unary()
	for {
		operator := p.token.kind
		left, right := priorities(operator)
		if left <= priority {
			p.ascend()
			return e
		}
		p.next()
		operand := p.tighterThan(right)
		e = &Binary{Operator: operator, Left: e, Right: operand, Line: p.lastLine}
	}
}

func (p *parser) unary() Expr {
	operator := p.token.kind
	if operator != "not" && operator != "-" && operator != "#" {
		return p.simple()
	}
	p.next()
	operand := p.tighterThan(unaryPriority)
	if n, ok := operand.(*Number); ok && operator == "-" {
		return &Number{Value: -n.Value}
	}
	return &Unary{Operator: operator, Operand: operand, Line: p.lastLine}
}

func (p *parser) simple() Expr {
	var e Expr
	switch p.token.kind {
	case kindNumber:
		e = &Number{Value: p.token.number}
	case kindString:
		e = &String{Value: p.token.value}
	case "nil":
		e = &Nil{}
	case "true", "false":
		e = &Bool{Value: p.token.kind == "true"}
	case "...":
		if !p.scope.function.Variadic {
			p.fail("cannot use '...' outside a vararg function")
		}
		p.scope.function.UsesDots = true
		e = &Dots{}
	case "{":
		return p.table()
	case "function":
		p.next()
		return p.function(p.line)
	default:
		return p.suffixed()
	}
	p.next()
	return e
}

// suffixed parses a name or parentheses, and the indexes and calls that follow.
func (p *parser) suffixed() Expr {
	var e Expr
	switch line := p.line; {
	case p.token.kind == kindName:
		e = p.variable()
	case p.accept("("):
		e = &Paren{Inner: p.expression()}
		p.close(")", "(", line)
	default:
		p.fail("unexpected symbol")
	}
	for {
		switch p.token.kind {
		case ".":
			p.next()
			e = p.field(e)
		case "[":
			key := p.bracketed()
			e = &Index{Object: e, Key: key, Line: p.lastLine}
		case ":":
			p.next()
			e = p.call(e, p.name())
		case "(", "{", kindString:
			e = p.call(e, "")
		default:
			return e
		}
	}
}

func (p *parser) field(object Expr) Expr {
	key := &String{Value: p.name()}
	return &Index{Object: object, Key: key, Line: p.lastLine}
}

func (p *parser) bracketed() Expr {
	p.next()
	key := p.expression()
	p.expect("]")
	return key
}

func (p *parser) call(callee Expr, method string) Expr {
	call := &Call{Callee: callee, Method: method, Line: p.line}
	switch p.token.kind {
	case "(":
		if p.line != p.lastLine {
			p.fail("ambiguous syntax (function call x new statement)")
		}
		if p.next(); p.token.kind != ")" {
			call.Args = p.expressions()
		}
		p.close(")", "(", call.Line)
	case "{", kindString:
		call.Args = []Expr{p.simple()}
	default:
		p.fail("function arguments expected")
	}
	return call
}

func (p *parser) table() Expr {
	t, line := &Table{}, p.line
	p.next()
	for more := true; more && p.token.kind != "}"; more = p.accept(",") || p.accept(";") {
		var key Expr
		if p.token.kind == kindName && p.peekKind() == "=" {
			key = &String{Value: p.name()}
		} else if p.token.kind == "[" {
			key = p.bracketed()
		}
		if key != nil {
			p.expect("=")
		}
		value := p.expression()
		t.Fields = append(t.Fields, Field{key, value, p.lastLine})
	}
	p.close("}", "{", line)
	return t
}
