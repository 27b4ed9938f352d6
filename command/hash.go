package command

import (
	"strconv"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	register("hash",
		row("hset", -4, Write|DenyOOM|Fast, oneKey, hset),
		row("hmset", -4, Write|DenyOOM|Fast, oneKey, hmset),
		row("hsetnx", 4, Write|DenyOOM|Fast, oneKey, hsetnx),
		row("hdel", -3, Write|Fast, oneKey, hdel),
		row("hincrby", 4, Write|DenyOOM|Fast|counter, oneKey, hincrby),
		row("hincrbyfloat", 4, Write|DenyOOM|Fast, oneKey, hincrbyfloat),
		row("hget", 3, ReadOnly|Fast, oneKey, hget),
		row("hmget", -3, ReadOnly|Fast, oneKey, hmget),
		row("hexists", 3, ReadOnly|Fast, oneKey, hexists),
		row("hstrlen", 3, ReadOnly|Fast, oneKey, hstrlen),
		row("hlen", 2, ReadOnly|Fast, oneKey, length(store.Hash)),
		row("hkeys", 2, ReadOnly, oneKey, hkeys),
		row("hvals", 2, ReadOnly, oneKey, hvals),
		row("hgetall", 2, ReadOnly, oneKey, hgetall),
	)
}

func hset(x *Executor, args []string) (resp.Value, error) {
	if len(args)%2 != 0 {
		return resp.Null, wrongArity("hset")
	}
	if _, err := x.lookup(args[1], store.Hash); err != nil {
		return resp.Null, err
	}
	added := 0
	for i := 2; i < len(args); i += 2 {
		if x.store.SetField(x.db, args[1], args[i], args[i+1]) {
			added++
		}
	}
	x.notify(hashEvents, "hset", args[1])
	return resp.Int(added), nil
}

func hmset(x *Executor, args []string) (resp.Value, error) {
	if len(args)%2 != 0 {
		return resp.Null, wrongArity("hmset")
	}
	_, err := hset(x, args)
	return resp.OK, err
}

func hsetnx(x *Executor, args []string) (resp.Value, error) {
	if v, err := x.lookup(args[1], store.Hash); err != nil || v.Has(args[2]) {
		return resp.Int(0), err
	}
	return hset(x, args)
}

func hdel(x *Executor, args []string) (resp.Value, error) {
	return x.removeEach(args, store.Hash, (*store.Store).DeleteField, hashEvents, "hdel")
}

// removeEach is HDEL, SREM and ZREM.
func (x *Executor) removeEach(args []string, kind store.Kind, remove func(s *store.Store, db store.Space, key, name string) bool,
	class eventClasses, event string,
) (resp.Value, error) {
	key := args[1]
	if _, err := x.lookup(key, kind); err != nil {
		return resp.Null, err
	}
	removed := countIf(args[2:], func(name string) bool { return remove(x.store, x.db, key, name) })
	if removed > 0 {
		x.notifyRemoval(class, event, key)
	}
	return resp.Int(removed), nil
}

// readNumberField returns the text of a counter in a hash: "0" for an absent one.
func (x *Executor) readNumberField(key, field string) (string, error) {
	v, err := x.lookup(key, store.Hash)
	if text, ok := v.Field(field); ok {
		return text, nil
	}
	return "0", err
}

func hincrby(x *Executor, args []string) (resp.Value, error) {
	key, field := args[1], args[2]
	by, err := parseInt(args[3])
	if err != nil {
		return resp.Null, err
	}
	text, err := x.readNumberField(key, field)
	if err != nil {
		return resp.Null, err
	}
	n, ok := toInt(text)
	if !ok {
		return resp.Null, replyError("ERR hash value is not an integer")
	}
	if n, err = addInts(n, by); err != nil {
		return resp.Null, err
	}
	x.store.SetField(x.db, key, field, strconv.FormatInt(n, 10))
	x.notify(hashEvents, "hincrby", key)
	return resp.Int(n), nil
}

func hincrbyfloat(x *Executor, args []string) (resp.Value, error) {
	key, field := args[1], args[2]
	by, ok := parseLongDouble(args[3])
	if !ok {
		return resp.Null, errNotFloat
	}
	if by.IsInf() {
		return resp.Null, replyError("ERR value is NaN or Infinity")
	}
	text, err := x.readNumberField(key, field)
	if err != nil {
		return resp.Null, err
	}
	current, ok := parseLongDouble(text)
	if !ok {
		return resp.Null, replyError("ERR hash value is not a float")
	}
	sum, err := x.addLongDoubles(current, by)
	if err != nil {
		return resp.Null, err
	}
	x.store.SetField(x.db, key, field, sum)
	x.notify(hashEvents, "hincrbyfloat", key)
	return resp.Bulk(sum), nil
}

func hget(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.Hash)
	return bulkOrNull(v.Field(args[2])), err
}

func hmget(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.Hash)
	return replyEach(args[2:], func(field string) resp.Value { return bulkOrNull(v.Field(field)) }), err
}

// replyEach is an array with a reply for each name.
func replyEach(names []string, reply func(name string) resp.Value) resp.Value {
	replies := make([]resp.Value, len(names))
	for i, name := range names {
		replies[i] = reply(name)
	}
	return resp.Array(replies...)
}

func hexists(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.Hash)
	return resp.Flag(v.Has(args[2])), err
}

func hstrlen(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.Hash)
	value, _ := v.Field(args[2])
	return resp.Int(len(value)), err
}

func hkeys(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.Hash)
	return resp.Array(memberReplies(v)...), err
}

// memberReplies lists a hash's field names or a set's members.
func memberReplies(v store.Value) []resp.Value {
	names := make([]resp.Value, 0, v.Len())
	for name := range v.Members() {
		names = append(names, resp.Bulk(name))
	}
	return names
}

func hvals(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.Hash)
	values := make([]resp.Value, 0, v.Len())
	for _, value := range v.Fields() {
		values = append(values, resp.Bulk(value))
	}
	return resp.Array(values...), err
}

func hgetall(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.Hash)
	pairs := make([]resp.Value, 0, 2*v.Len())
	for name, value := range v.Fields() {
		pairs = append(pairs, resp.Bulk(name), resp.Bulk(value))
	}
	return resp.Map(pairs...), err
}
