package command

import (
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	register("set",
		row("sunion", -2, ReadOnly, allKeys, combineSets(union)),
		row("sinter", -2, ReadOnly, allKeys, combineSets(intersection)),
		row("sdiff", -2, ReadOnly, allKeys, combineSets(difference)),
		row("sunionstore", -3, Write|DenyOOM, allKeys, storeSets("sunionstore", union)),
		row("sinterstore", -3, Write|DenyOOM, allKeys, storeSets("sinterstore", intersection)),
		row("sdiffstore", -3, Write|DenyOOM, allKeys, storeSets("sdiffstore", difference)),
		row("sintercard", -3, ReadOnly, KeyRange{CountAt: 1}, sintercard),
	)
}

func (x *Executor) combineSets(combine combiner, keys []string, limit int) ([]scored, error) {
	operands, err := x.lookupOperands(keys, store.Set)
	if err != nil {
		return nil, err
	}
	return combine(x, combination{operands: operands, aggregate: sum, limit: limit}), nil
}

func combineSets(combine combiner) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		members, err := x.combineSets(combine, args[1:], 0)
		return resp.Set(scoredReplies(members, false)...), err
	}
}

func storeSets(name string, combine combiner) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		members, err := x.combineSets(combine, args[2:], 0)
		if err != nil {
			return resp.Null, err
		}
		x.replaceKey(args[1], setEvents, name, len(members), func(i int) { x.store.AddMember(x.db, args[1], members[i].member) })
		return resp.Int(len(members)), nil
	}
}

func sintercard(x *Executor, args []string) (resp.Value, error) {
	keyCount, err := parseAtLeast(args[1], 1, errNoKeyCount)
	if err != nil {
		return resp.Null, err
	}
	if keyCount > len(args)-2 {
		return resp.Null, errKeyCount
	}
	limit, err := parseLimitOption(args[2+keyCount:])
	if err != nil {
		return resp.Null, err
	}
	members, err := x.combineSets(intersection, args[2:2+keyCount], limit)
	return resp.Int(len(members)), err
}

// parseLimitOption reads the options of SINTERCARD and ZINTERCARD.
func parseLimitOption(options []string) (limit int, err error) {
	for ; len(options) > 0 && err == nil; options = options[2:] {
		if len(options) < 2 || !is(options[0], "limit") {
			return 0, errSyntax
		}
		limit, err = parseAtLeast(options[1], 0, errLimitSign)
	}
	return limit, err
}
