package check

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/anishathalye/porcupine"
)

const searchTime = time.Minute

// Op is one operation on a key. One that the server said it did not apply is left out of the
// history, which is then illegal if it took effect after all.
type Op struct {
	Span
	Client int
	Verb   Verb
	Owner  string
	Reply  string
	// Unknown means that no reply said what happened: the operation may take effect at any time
	// after its call, or never.
	Unknown bool
}

// Linearizable checks the history of one key. If it fails, it writes an HTML timeline to the path.
func Linearizable(object Object, history []Op, timelinePath string) error {
	var end time.Duration
	for _, op := range history {
		end = max(end, op.Return+1)
	}
	operations := make([]porcupine.Operation, len(history))
	for i, op := range history {
		if op.Unknown {
			op.Return = end // to take effect after all else is the same as never
		}
		operations[i] = porcupine.Operation{ClientId: op.Client, Input: op, Call: int64(op.Call), Return: int64(op.Return)}
	}
	model := porcupine.Model{
		Init: func() any { return State{} },
		Step: func(state, input, _ any) (bool, any) {
			op := input.(Op)
			next, reply := object(state.(State), op.Verb, op.Owner)
			return op.Unknown || reply == op.Reply, next
		},
		DescribeOperation: func(input, _ any) string {
			op := input.(Op)
			return fmt.Sprintf("%s %s: %s", op.Owner, op.Verb, cmp.Or(op.Reply, "unknown"))
		},
	}
	result, info := porcupine.CheckOperationsVerbose(model, operations, searchTime)
	if result == porcupine.Ok {
		return nil
	}
	finding := ErrNotLinearizable
	if result == porcupine.Unknown {
		finding = fmt.Errorf("no verdict within %v", searchTime)
	}
	return errors.Join(fmt.Errorf("%w: see %s", finding, timelinePath), porcupine.VisualizePath(model, info, timelinePath))
}
