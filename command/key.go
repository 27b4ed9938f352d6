package command

import (
	"math"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	register("generic",
		row("del", -2, Write, allKeys, del),
		row("unlink", -2, Write|Fast, allKeys, del),
		row("exists", -2, ReadOnly|Fast, allKeys, exists),
		row("touch", -2, ReadOnly|Fast, allKeys, exists),
		row("type", 2, ReadOnly|Fast, oneKey, keyType),
		row("keys", 2, ReadOnly, noKeys, keys),
		row("randomkey", 1, ReadOnly, noKeys, randomKey),
		row("rename", 3, Write, twoKeys, rename),
		row("renamenx", 3, Write|Fast, twoKeys, renamenx),
		row("move", 3, Write|Fast, oneKey, move),
		row("copy", -3, Write|DenyOOM, twoKeys, copyKey),
	)
	register("server",
		row("dbsize", 1, ReadOnly|Fast, noKeys, dbsize),
		row("flushdb", -1, Write|Admin, noKeys, flushdb),
		row("flushall", -1, Write|Admin, noKeys, flushall),
		row("swapdb", 3, Write|Admin|Fast, noKeys, swapdb),
	)
}

const errSameObject replyError = "ERR source and destination objects are the same"

func del(x *Executor, args []string) (resp.Value, error) {
	return resp.Int(countIf(args[1:], x.delete)), nil
}

func (x *Executor) delete(key string) (existed bool) {
	if existed = x.store.Delete(x.db, key, store.Deleted); existed {
		x.notify(genericEvents, "del", key)
	}
	return existed
}

func exists(x *Executor, args []string) (resp.Value, error) {
	return resp.Int(countIf(args[1:], x.exists)), nil
}

// countIf calls do for each name, and counts how often it succeeds.
func countIf(names []string, do func(string) bool) (count int) {
	for _, name := range names {
		if do(name) {
			count++
		}
	}
	return count
}

func keyType(x *Executor, args []string) (resp.Value, error) {
	return resp.Status(x.store.Lookup(x.db, args[1]).Kind().String()), nil
}

func keys(x *Executor, args []string) (resp.Value, error) { return x.matchingKeys(x.db, args[1]), nil }

func (x *Executor) matchingKeys(space store.Space, pattern string) resp.Value {
	var found []resp.Value
	x.store.ScanNames(space, 0, x.store.Len(space), func(key string, _ store.Kind) {
		if x.matches(pattern, key) {
			found = append(found, resp.Bulk(key))
		}
	})
	return resp.Array(found...)
}

func randomKey(x *Executor, _ []string) (resp.Value, error) {
	return bulkOrNull(x.store.RandomKey(x.db)), nil
}

func rename(x *Executor, args []string) (resp.Value, error) {
	from, to := args[1], args[2]
	if !x.store.Rename(x.db, from, x.db, to) {
		return resp.Null, errNoSuchKey
	}
	if from != to {
		x.notifyIn(x.db, newKeyEvents, "new", to)
		x.notifyIn(x.db, genericEvents, "rename_from", from)
		x.notifyIn(x.db, genericEvents, "rename_to", to)
	}
	return resp.OK, nil
}

func renamenx(x *Executor, args []string) (resp.Value, error) {
	if x.exists(args[1]) && x.exists(args[2]) {
		return resp.Int(0), nil
	}
	_, err := rename(x, args)
	return resp.Int(1), err
}

func move(x *Executor, args []string) (resp.Value, error) {
	database, err := ParseDatabase(args[2])
	key, to := args[1], store.Space(database)
	switch {
	case err != nil:
		return resp.Null, err
	case to == x.db:
		return resp.Null, errSameObject
	case x.store.Lookup(to, key).Exists() || !x.store.Rename(x.db, key, to, key):
		return resp.Int(0), nil
	}
	x.notifyIn(to, newKeyEvents, "new", key)
	x.notifyIn(x.db, genericEvents, "move_from", key)
	x.notifyIn(to, genericEvents, "move_to", key)
	return resp.Int(1), nil
}

func copyKey(x *Executor, args []string) (resp.Value, error) {
	toDB, replace := x.db, false
	for i := 3; i < len(args); i++ {
		switch {
		case is(args[i], "replace"):
			replace = true
		case is(args[i], "db") && i+1 < len(args):
			i++
			database, err := ParseDatabase(args[i])
			if err != nil {
				return resp.Null, err
			}
			toDB = store.Space(database)
		default:
			return resp.Null, errSyntax
		}
	}
	from, to := args[1], args[2]
	if from == to && toDB == x.db {
		return resp.Null, errSameObject
	}
	if !replace && x.store.Lookup(toDB, to).Exists() || !x.store.Copy(x.db, from, toDB, to) {
		return resp.Int(0), nil
	}
	x.notifyIn(toDB, newKeyEvents, "new", to)
	x.notifyIn(toDB, genericEvents, "copy_to", to)
	return resp.Int(1), nil
}

func dbsize(x *Executor, _ []string) (resp.Value, error) { return resp.Int(x.store.Len(x.db)), nil }

// isFlushMode reports whether options are none, SYNC or ASYNC, which all mean the same here.
func isFlushMode(options []string) bool {
	return len(options) == 0 || len(options) == 1 && (is(options[0], "sync") || is(options[0], "async"))
}

func flushdb(x *Executor, args []string) (resp.Value, error) {
	if !isFlushMode(args[1:]) {
		return resp.Null, errSyntax
	}
	x.store.Flush(x.db)
	return resp.OK, nil
}

func flushall(x *Executor, args []string) (resp.Value, error) {
	if !isFlushMode(args[1:]) {
		return resp.Null, errSyntax
	}
	x.store.FlushAll()
	return resp.OK, nil
}

func swapdb(x *Executor, args []string) (resp.Value, error) {
	a, errA := parseBetween(args[1], math.MinInt32, math.MaxInt32)
	b, errB := parseBetween(args[2], math.MinInt32, math.MaxInt32)
	switch {
	case errA != nil:
		return resp.Null, replyError("ERR invalid first DB index")
	case errB != nil:
		return resp.Null, replyError("ERR invalid second DB index")
	case min(a, b) < 0 || max(a, b) >= store.Databases:
		return resp.Null, errDatabaseRange
	}
	x.store.Swap(store.Space(a), store.Space(b))
	return resp.OK, nil
}
