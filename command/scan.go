package command

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	register("generic", row("scan", -2, ReadOnly, noKeys, scan))
	register("hash", row("hscan", -3, ReadOnly, oneKey, scanCollection(store.Hash)))
	register("set", row("sscan", -3, ReadOnly, oneKey, scanCollection(store.Set)))
	register("sorted-set", row("zscan", -3, ReadOnly, oneKey, scanCollection(store.SortedSet)))
}

const defaultScanCount = 10

type scanOptions struct {
	pattern  string
	count    int
	typeName string
	typed    bool
	noValues bool
}

func parseCursor(arg string) (uint64, error) {
	cursor, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimLeft(arg, cSpaces), "+"), 10, 64)
	if err != nil {
		return 0, replyError("ERR invalid cursor")
	}
	return cursor, nil
}

// parseScanOptions takes the kind of the collection, or None for SCAN itself.
func parseScanOptions(options []string, kind store.Kind) (o scanOptions, err error) {
	o.pattern, o.count = "*", defaultScanCount
	for len(options) > 0 {
		taken := 2
		switch option := options[0]; {
		case is(option, "novalues") && kind == store.Hash:
			o.noValues, taken = true, 1
		case is(option, "novalues"):
			return o, replyError("ERR NOVALUES option can only be used in HSCAN")
		case len(options) < 2:
			return o, errSyntax
		case is(option, "match"):
			o.pattern = options[1]
		case is(option, "type") && kind == store.None:
			o.typeName, o.typed = options[1], true
		case is(option, "count"):
			count, err := parseInt(options[1])
			if count < 1 {
				return o, cmp.Or[error](err, errSyntax)
			}
			o.count = int(min(count, maxBuiltElements))
		default:
			return o, errSyntax
		}
		options = options[taken:]
	}
	return o, nil
}

func scanReply(cursor uint64, found []resp.Value) resp.Value {
	return resp.Array(resp.Bulk(strconv.FormatUint(cursor, 10)), resp.Array(found...))
}

func scan(x *Executor, args []string) (resp.Value, error) {
	cursor, err := parseCursor(args[1])
	if err != nil {
		return resp.Null, err
	}
	o, err := parseScanOptions(args[2:], store.None)
	if err != nil {
		return resp.Null, err
	}
	var found []resp.Value
	cursor = x.store.ScanNames(x.db, cursor, o.count, func(key string, kind store.Kind) {
		if x.matches(o.pattern, key) && (!o.typed || is(o.typeName, kind.String())) {
			found = append(found, resp.Bulk(key))
		}
	})
	return scanReply(cursor, found), nil
}

func scanCollection(kind store.Kind) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		cursor, err := parseCursor(args[2])
		if err != nil {
			return resp.Null, err
		}
		v, err := x.lookup(args[1], kind)
		if !v.Exists() {
			return scanReply(0, nil), err
		}
		o, err := parseScanOptions(args[3:], kind)
		if err != nil {
			return resp.Null, err
		}
		var found []resp.Value
		visit := func(member, value string) {
			if !x.matches(o.pattern, member) {
				return
			}
			if found = append(found, resp.Bulk(member)); kind != store.Set && !o.noValues {
				found = append(found, resp.Bulk(value))
			}
		}
		if kind == store.SortedSet {
			cursor = v.ScanScores(cursor, o.count, func(member string, score float64) { visit(member, resp.FormatDouble(score)) })
		} else {
			cursor = v.ScanFields(cursor, o.count, visit)
		}
		return scanReply(cursor, found), nil
	}
}
