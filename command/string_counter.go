package command

import (
	"math"
	"strconv"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	const flags = Write | DenyOOM | Fast
	register("string",
		row("incr", 2, flags|counter, oneKey, incr),
		row("decr", 2, flags|counter, oneKey, decr),
		row("incrby", 3, flags|counter, oneKey, incrby),
		row("decrby", 3, flags|counter, oneKey, decrby),
		row("incrbyfloat", 3, flags, oneKey, incrbyfloat),
	)
}

func incr(x *Executor, args []string) (resp.Value, error) { return x.increment(args[1], 1) }

func decr(x *Executor, args []string) (resp.Value, error) { return x.increment(args[1], -1) }

func incrby(x *Executor, args []string) (resp.Value, error) {
	by, err := parseInt(args[2])
	if err != nil {
		return resp.Null, err
	}
	return x.increment(args[1], by)
}

func decrby(x *Executor, args []string) (resp.Value, error) {
	by, err := parseInt(args[2])
	if err != nil {
		return resp.Null, err
	}
	if by == math.MinInt64 {
		return resp.Null, replyError("ERR decrement would overflow")
	}
	return x.increment(args[1], -by)
}

// readNumber returns the text of a counter: "0" for an absent one.
func (x *Executor) readNumber(key string) (string, error) {
	text, exists, err := x.readString(key)
	if !exists {
		return "0", err
	}
	return text, err
}

func (x *Executor) increment(key string, by int64) (resp.Value, error) {
	text, err := x.readNumber(key)
	if err != nil {
		return resp.Null, err
	}
	n, err := parseInt(text)
	if err != nil {
		return resp.Null, err
	}
	if n, err = addInts(n, by); err != nil {
		return resp.Null, err
	}
	x.store.SetString(x.db, key, strconv.FormatInt(n, 10), store.KeepDeadline)
	x.notify(stringEvents, "incrby", key)
	return resp.Int(n), nil
}

func incrbyfloat(x *Executor, args []string) (resp.Value, error) {
	text, err := x.readNumber(args[1])
	if err != nil {
		return resp.Null, err
	}
	current, currentOK := parseLongDouble(text)
	by, byOK := parseLongDouble(args[2])
	if !currentOK || !byOK {
		return resp.Null, errNotFloat
	}
	sum, err := x.addLongDoubles(current, by)
	if err != nil {
		return resp.Null, err
	}
	x.store.SetString(x.db, args[1], sum, store.KeepDeadline)
	x.notify(stringEvents, "incrbyfloat", args[1])
	return resp.Bulk(sum), nil
}
