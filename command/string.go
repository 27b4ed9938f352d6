package command

import (
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	keysAndValues := KeyRange{First: 1, Last: -1, Step: 2}
	register("string",
		row("get", 2, ReadOnly|Fast, oneKey, get),
		row("mget", -2, ReadOnly|Fast, allKeys, mget),
		row("getdel", 2, Write|Fast, oneKey, getdel),
		row("getex", -2, Write|Fast, oneKey, getex),
		row("getset", 3, Write|DenyOOM|Fast, oneKey, getset),
		row("set", -3, Write|DenyOOM, oneKey, set),
		row("setnx", 3, Write|DenyOOM|Fast, oneKey, setnx),
		row("setex", 4, Write|DenyOOM, oneKey, setex("setex", inSeconds)),
		row("psetex", 4, Write|DenyOOM, oneKey, setex("psetex", inMillis)),
		row("mset", -3, Write|DenyOOM, keysAndValues, mset),
		row("msetnx", -3, Write|DenyOOM, keysAndValues, msetnx),
		row("strlen", 2, ReadOnly|Fast, oneKey, length(store.String)),
		row("append", 3, Write|DenyOOM|Fast, oneKey, appendString),
		row("getrange", 4, ReadOnly, oneKey, getrange),
		row("substr", 4, ReadOnly, oneKey, getrange),
		row("setrange", 4, Write|DenyOOM, oneKey, setrange),
	)
}

const errStringTooLong replyError = "ERR string exceeds maximum allowed size (proto-max-bulk-len)"

func get(x *Executor, args []string) (resp.Value, error) {
	text, exists, err := x.readString(args[1])
	return bulkOrNull(text, exists), err
}

func mget(x *Executor, args []string) (resp.Value, error) {
	values := make([]resp.Value, len(args)-1)
	for i, key := range args[1:] {
		text, exists, _ := x.readString(key) // a key of another kind reads as absent
		values[i] = bulkOrNull(text, exists)
	}
	return resp.Array(values...), nil
}

func getdel(x *Executor, args []string) (resp.Value, error) {
	old, err := get(x, args)
	if err == nil {
		x.delete(args[1])
	}
	return old, err
}

func getex(x *Executor, args []string) (resp.Value, error) {
	var expiry expiryOption
	for options := args[2:]; len(options) > 0; {
		taken := expiry.take(options, "persist")
		if taken == 0 {
			return resp.Null, errSyntax
		}
		options = options[taken:]
	}
	value, err := get(x, args)
	if err != nil || !x.exists(args[1]) {
		return value, err
	}
	deadline, err := x.optionDeadline(expiry, "getex")
	switch {
	case err != nil:
		return resp.Null, err
	case expiry.plain:
		x.persist(args[1])
	case expiry.timed():
		x.setDeadline(args[1], deadline)
	}
	return value, nil
}

func getset(x *Executor, args []string) (resp.Value, error) {
	old, err := get(x, args)
	if err == nil {
		x.setString(args[1], args[2], store.NoDeadline)
	}
	return old, err
}

func set(x *Executor, args []string) (resp.Value, error) {
	var nx, xx, returnOld bool
	var expiry expiryOption
	for options := args[3:]; len(options) > 0; {
		taken := 1
		switch option := options[0]; {
		case is(option, "nx") && !xx:
			nx = true
		case is(option, "xx") && !nx:
			xx = true
		case is(option, "get"):
			returnOld = true
		default:
			if taken = expiry.take(options, "keepttl"); taken == 0 {
				return resp.Null, errSyntax
			}
		}
		options = options[taken:]
	}
	deadline, err := x.optionDeadline(expiry, "set")
	if err != nil {
		return resp.Null, err
	}
	done, skipped := resp.OK, resp.Null
	if returnOld {
		if done, err = get(x, args); err != nil {
			return resp.Null, err
		}
		skipped = done
	}
	if nx && !x.setIfAbsent(args[1], args[2], deadline) || xx && !x.exists(args[1]) {
		return skipped, nil
	}
	if !nx {
		x.setString(args[1], args[2], deadline)
	}
	return done, nil
}

func setnx(x *Executor, args []string) (resp.Value, error) {
	return resp.Flag(x.setIfAbsent(args[1], args[2], store.NoDeadline)), nil
}

func (x *Executor) setIfAbsent(key, value string, deadline int64) (won bool) {
	if won = !x.exists(key); won {
		x.setString(key, value, deadline)
	}
	x.locks.SetIfAbsent(x.db, key, value, won)
	return won
}

// setString takes a deadline as store.SetString does, or one that is past.
func (x *Executor) setString(key, value string, deadline int64) {
	if x.isPast(deadline) {
		x.delete(key)
		return
	}
	x.store.SetString(x.db, key, value, deadline)
	x.notify(stringEvents, "set", key)
	if deadline != store.NoDeadline && deadline != store.KeepDeadline {
		x.notify(genericEvents, "expire", key)
	}
}

func setex(name string, format timeFormat) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		deadline, err := x.optionDeadline(expiryOption{format: format, time: args[2]}, name)
		if err == nil {
			x.setString(args[1], args[3], deadline)
		}
		return resp.OK, err
	}
}

func mset(x *Executor, args []string) (resp.Value, error) {
	if len(args)%2 == 0 {
		return resp.Null, wrongArity("mset")
	}
	for i := 1; i < len(args); i += 2 {
		x.setString(args[i], args[i+1], store.NoDeadline)
	}
	return resp.OK, nil
}

func msetnx(x *Executor, args []string) (resp.Value, error) {
	if len(args)%2 == 0 {
		return resp.Null, wrongArity("msetnx")
	}
	for i := 1; i < len(args); i += 2 {
		if x.exists(args[i]) {
			return resp.Int(0), nil
		}
	}
	_, err := mset(x, args)
	return resp.Int(1), err
}

func appendString(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.String)
	if err != nil {
		return resp.Null, err
	}
	if v.Len()+len(args[2]) > maxStringBytes {
		return resp.Null, errStringTooLong
	}
	if x.store.AppendCopies(v) && x.spend(v.Len()/bytesPerWork) != nil {
		return resp.Null, errTooMuch
	}
	newLength := x.store.Append(x.db, args[1], args[2])
	x.notify(stringEvents, "append", args[1])
	return resp.Int(newLength), nil
}

func getrange(x *Executor, args []string) (resp.Value, error) {
	start, stop, err := parseInts(args[2], args[3])
	if err != nil {
		return resp.Null, err
	}
	v, err := x.lookup(args[1], store.String)
	if err != nil || stop < start && start < 0 {
		return resp.Bulk(""), err
	}
	// Unlike LRANGE, an end before the start of the string counts as its first byte.
	from, to := clampRange(start, max(stop, -int64(v.Len())), v.Len())
	return resp.Bulk(v.Text()[from:to]), nil
}

func setrange(x *Executor, args []string) (resp.Value, error) {
	key, text := args[1], args[3]
	offset, err := parseInt(args[2])
	if err != nil {
		return resp.Null, err
	}
	if offset < 0 {
		return resp.Null, replyError("ERR offset is out of range")
	}
	v, err := x.lookup(key, store.String)
	if err != nil || text == "" {
		return resp.Int(v.Len()), err
	}
	if offset > int64(maxStringBytes-len(text)) {
		return resp.Null, errStringTooLong
	}
	if err := x.spend(max(v.Len(), int(offset)) / bytesPerWork); err != nil {
		return resp.Null, err
	}
	newLength := x.store.SetRange(x.db, key, int(offset), text)
	x.notify(stringEvents, "setrange", key)
	return resp.Int(newLength), nil
}
