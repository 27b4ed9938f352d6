package command

import (
	"cmp"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	secondIsKey := KeyRange{First: 2, Last: 2, Step: 1}
	register("generic",
		container("object"),
		row("object|encoding", 3, ReadOnly, secondIsKey, describe(objectEncoding)),
		row("object|refcount", 3, ReadOnly, secondIsKey, describe(func(store.Value) resp.Value { return resp.Int(1) })),
		row("object|idletime", 3, ReadOnly, secondIsKey, describe(accessNotTracked)),
		row("object|freq", 3, ReadOnly, secondIsKey, describe(accessNotTracked)),
		row("object|help", 2, 0, noKeys, help("object")),
	)
	register("server",
		container("memory"),
		row("memory|usage", -3, ReadOnly, secondIsKey, memoryUsage),
		row("memory|help", 2, 0, noKeys, help("memory")),
	)
}

// describe makes the handler of a subcommand that replies null for an absent key.
func describe(reply func(store.Value) resp.Value) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		if v := x.store.Lookup(x.db, args[2]); v.Exists() {
			return reply(v), nil
		}
		return resp.Null, nil
	}
}

// objectEncoding names the general encoding that Redis has for the kind: none here is compact.
func objectEncoding(v store.Value) resp.Value {
	switch v.Kind() {
	case store.String:
		return resp.Bulk("raw")
	case store.List:
		return resp.Bulk("quicklist")
	case store.SortedSet:
		return resp.Bulk("skiplist")
	default:
		return resp.Bulk("hashtable")
	}
}

func accessNotTracked(store.Value) resp.Value {
	return resp.Error("ERR access to keys is not tracked, as lockserver never evicts")
}

func memoryUsage(x *Executor, args []string) (resp.Value, error) {
	for options := args[3:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !is(options[0], "samples") {
			return resp.Null, errSyntax
		}
		if samples, err := parseInt(options[1]); err != nil || samples < 0 {
			return resp.Null, cmp.Or[error](err, errSyntax)
		}
	}
	return describe(func(v store.Value) resp.Value { return resp.Int(v.MemoryBytes() + int64(len(args[2]))) })(x, args)
}
