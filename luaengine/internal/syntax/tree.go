// Package syntax parses Lua 5.1 into a tree whose names are resolved, with Lua's own error texts
// and limits. gopher-lua's parser reads another dialect (goto, octal, any escape) and has no bound
// on nesting. The package knows nothing of how a tree runs.
package syntax

import "fmt"

// Error is a fault in the source.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%d: %s", e.Line, e.Message) }

// TooDeep is the message for source that is nested past the limit.
const TooDeep = "chunk has too many syntax levels"

// Catch turns a panic with an *Error into *err. It must be deferred.
func Catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case *Error:
		*err = caught
	default:
		panic(caught)
	}
}

// Variable is a local variable or a parameter.
type Variable struct {
	Name     string
	Owner    *Function
	Used     bool
	Captured bool // an inner function uses it
	Assigned bool // it is assigned to after its declaration
}

// Expr is an expression. A Line in one is where a failure of it is reported.
type Expr interface{ isExpr() }

type expr struct{}

func (expr) isExpr() {}

// The expressions.
type (
	// Nil is the literal nil.
	Nil struct{ expr }
	// Bool is true or false.
	Bool struct {
		expr
		Value bool
	}
	// Number is a numeric literal, with its sign.
	Number struct {
		expr
		Value float64
	}
	// String is a string literal.
	String struct {
		expr
		Value string
	}
	// Dots is "...".
	Dots struct{ expr }
	// Local names a variable of this function or of one around it.
	Local struct {
		expr
		*Variable
	}
	// Global names anything else.
	Global struct {
		expr
		Name string
		Line int
	}
	// Index is Object[Key].
	Index struct {
		expr
		Object, Key Expr
		Line        int
	}
	// Call is Callee(Args), or Callee:Method(Args).
	Call struct {
		expr
		Callee Expr
		Method string
		Args   []Expr
		Line   int
	}
	// Paren is an expression in parentheses, which gives exactly one value.
	Paren struct {
		expr
		Inner Expr
	}
	// Unary is "-", "not" or "#" on an operand.
	Unary struct {
		expr
		Operator string
		Operand  Expr
		Line     int
	}
	// Binary is any operator with two operands.
	Binary struct {
		expr
		Operator    string
		Left, Right Expr
		Line        int
	}
	// Table is a table constructor.
	Table struct {
		expr
		Fields []Field
	}
	// Function is a function's definition, or the whole chunk.
	Function struct {
		expr
		Params   []*Variable
		Variadic bool
		Arg      *Variable // Lua 5.0's table of extra arguments, declared in each variadic function
		UsesDots bool
		Upvalues []*Variable
		Body     []Stmt
		Line     int
	}
)

// Field is an entry of a table constructor. A list item has no Key.
type Field struct {
	Key, Value Expr
	Line       int
}

// Stmt is a statement.
type Stmt interface{ isStmt() }

type stmt struct{}

func (stmt) isStmt() {}

// The statements.
type (
	// Declare is "local Variables = Values".
	Declare struct {
		stmt
		Variables []*Variable
		Values    []Expr
	}
	// DeclareFunction is "local function", whose body sees the variable.
	DeclareFunction struct {
		stmt
		Variable *Variable
		Function *Function
	}
	// Assign is "Targets = Values".
	Assign struct {
		stmt
		Targets, Values []Expr
		Line            int
	}
	// Invoke is a call whose results are dropped.
	Invoke struct {
		stmt
		Call *Call
	}
	// Do is a block.
	Do struct {
		stmt
		Body []Stmt
	}
	// While is a while loop.
	While struct {
		stmt
		Clause
	}
	// Repeat is a repeat loop, whose condition sees the body's variables.
	Repeat struct {
		stmt
		Clause
	}
	// If runs the first clause whose condition holds.
	If struct {
		stmt
		Clauses []Clause
		Else    []Stmt
	}
	// NumericFor is "for Variable = start, limit, step".
	NumericFor struct {
		stmt
		Variable *Variable
		Bounds   [3]Expr
		Body     []Stmt
		Line     int
	}
	// GenericFor is "for Variables in Values".
	GenericFor struct {
		stmt
		Variables []*Variable
		Values    []Expr
		Body      []Stmt
		Line      int
	}
	// Return leaves a function.
	Return struct {
		stmt
		Values []Expr
	}
	// Break leaves a loop.
	Break struct{ stmt }
)

// Clause is a block and the condition that governs it.
type Clause struct {
	Condition Expr
	Body      []Stmt
}
