package command

import (
	"math"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// Ranges are in sortedset_range.go, and ZUNION and its kin in sortedset_combine.go.
func init() {
	zmpop := multiPop{store.SortedSet, "min", "max", func(x *Executor, key string, lowest bool, count int) (pairs []resp.Value) {
		for _, m := range x.popScored(key, lowest, count) {
			pairs = append(pairs, resp.Array(resp.Bulk(m.member), resp.Double(m.score)))
		}
		return pairs
	}}
	register("sorted-set",
		row("zadd", -4, Write|DenyOOM|Fast, oneKey, zadd(zaddOptions{})),
		row("zincrby", 4, Write|DenyOOM|Fast, oneKey, zadd(zaddOptions{incr: true})),
		row("zrem", -3, Write|Fast, oneKey, zrem),
		row("zcard", 2, ReadOnly|Fast, oneKey, length(store.SortedSet)),
		row("zscore", 3, ReadOnly|Fast, oneKey, zscore),
		row("zmscore", -3, ReadOnly|Fast, oneKey, zmscore),
		row("zrank", -3, ReadOnly|Fast, oneKey, zrank("zrank", false)),
		row("zrevrank", -3, ReadOnly|Fast, oneKey, zrank("zrevrank", true)),
		row("zpopmin", -2, Write|Fast, oneKey, zpop(true)),
		row("zpopmax", -2, Write|Fast, oneKey, zpop(false)),
		row("bzpopmin", -3, Write|Blocking|Fast, keysThenTimeout, blocking(zpopFirst(true))),
		row("bzpopmax", -3, Write|Blocking|Fast, keysThenTimeout, blocking(zpopFirst(false))),
		row("zmpop", -4, Write, KeyRange{CountAt: 1}, zmpop.run),
		row("bzmpop", -5, Write|Blocking, KeyRange{CountAt: 2}, zmpop.runBlocking),
	)
}

type zaddOptions struct{ nx, xx, gt, lt, ch, incr bool }

// take reads one argument, and reports whether it was an option.
func (o *zaddOptions) take(arg string) bool {
	switch {
	case is(arg, "nx"):
		o.nx = true
	case is(arg, "xx"):
		o.xx = true
	case is(arg, "gt"):
		o.gt = true
	case is(arg, "lt"):
		o.lt = true
	case is(arg, "ch"):
		o.ch = true
	case is(arg, "incr"):
		o.incr = true
	default:
		return false
	}
	return true
}

// parse reads the arguments after the key.
func (o *zaddOptions) parse(args []string) (members []scored, err error) {
	for len(args) > 0 && o.take(args[0]) {
		args = args[1:]
	}
	switch {
	case len(args) == 0 || len(args)%2 != 0:
		return nil, errSyntax
	case o.nx && o.xx:
		return nil, replyError("ERR XX and NX options at the same time are not compatible")
	case o.nx && (o.gt || o.lt) || o.gt && o.lt:
		return nil, replyError("ERR GT, LT, and/or NX options at the same time are not compatible")
	case o.incr && len(args) > 2:
		return nil, replyError("ERR INCR option supports a single increment-element pair")
	}
	members = make([]scored, len(args)/2)
	for i := 0; i < len(members) && err == nil; i++ {
		members[i].member = args[2*i+1]
		members[i].score, err = parseFloat(args[2*i], errNotFloat)
	}
	return members, err
}

func zadd(defaults zaddOptions) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		key, o := args[1], defaults
		members, err := o.parse(args[2:])
		if err == nil {
			_, err = x.lookup(key, store.SortedSet)
		}
		if err != nil {
			return resp.Null, err
		}
		added, changed, newScore := 0, 0, resp.Null
		for _, m := range members {
			old, present := x.store.Lookup(x.db, key).Score(m.member)
			if present && o.nx || !present && o.xx {
				continue
			}
			if present && o.incr {
				m.score += old
			}
			if math.IsNaN(m.score) {
				return resp.Null, replyError("ERR resulting score is not a number (NaN)")
			}
			if present && (o.gt && m.score <= old || o.lt && m.score >= old) {
				continue
			}
			if newScore = resp.Double(m.score); !present || m.score != old {
				x.setScore(key, m)
				added, changed = added+choose(present, 0, 1), changed+1
			}
		}
		if changed > 0 {
			x.notify(sortedSetEvents, choose(o.incr, "zincr", "zadd"), key)
		}
		if o.incr {
			return newScore, nil
		}
		return resp.Int(choose(o.ch, changed, added)), nil
	}
}

// setScore stores -0 as 0, as Redis does in a small sorted set.
func (x *Executor) setScore(key string, m scored) {
	x.store.SetScore(x.db, key, m.member, choose(m.score == 0, 0, m.score))
}

func zrem(x *Executor, args []string) (resp.Value, error) {
	return x.removeEach(args, store.SortedSet, (*store.Store).RemoveScore, sortedSetEvents, "zrem")
}

func scoreOrNull(score float64, ok bool) resp.Value { return choose(ok, resp.Double(score), resp.Null) }

func zscore(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.SortedSet)
	return scoreOrNull(v.Score(args[2])), err
}

func zmscore(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.SortedSet)
	return replyEach(args[2:], func(member string) resp.Value { return scoreOrNull(v.Score(member)) }), err
}

func zrank(name string, reverse bool) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		withScore := len(args) == 4
		switch {
		case len(args) > 4:
			return resp.Null, wrongArity(name)
		case withScore && !is(args[3], "withscore"):
			return resp.Null, errSyntax
		}
		v, err := x.lookup(args[1], store.SortedSet)
		rank, ok := v.Rank(args[2])
		if !ok {
			return choose(withScore, resp.NullArray, resp.Null), err
		}
		if reverse {
			rank = v.Len() - 1 - rank
		}
		if withScore {
			return resp.Array(resp.Int(rank), scoreOrNull(v.Score(args[2]))), nil
		}
		return resp.Int(rank), nil
	}
}

func zpop(lowest bool) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		count, err := parseOptionalCount(args)
		if err == nil {
			_, err = x.lookup(args[1], store.SortedSet)
		}
		if err != nil {
			return resp.Null, err
		}
		return pairsIf(len(args) == 3, scoredReplies(x.popScored(args[1], lowest, count), true)), nil
	}
}

// zpopFirst is one attempt of BZPOPMIN or BZPOPMAX.
func zpopFirst(lowest bool) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		key, found, err := x.firstPresent(args[1:], store.SortedSet)
		if !found {
			return resp.NullArray, err
		}
		m := x.popScored(key, lowest, 1)[0]
		return resp.Array(resp.Bulk(key), resp.Bulk(m.member), resp.Double(m.score)), nil
	}
}

// popScored pops up to count members of a sorted set, as one change.
func (x *Executor) popScored(key string, lowest bool, count int) []scored {
	v := x.store.Lookup(x.db, key)
	count = min(count, v.Len())
	from := choose(lowest, 0, v.Len()-count)
	popped := collectRanks(v, from, from+count, !lowest)
	x.removeRanks(key, from, from+count, choose(lowest, "zpopmin", "zpopmax"))
	return popped
}

// removeRanks removes nothing past the work limit, and the step fails.
func (x *Executor) removeRanks(key string, from, to int, event string) {
	if to > from && x.spend((to-from)*workPerProbe) == nil {
		x.store.RemoveRanks(x.db, key, from, to-from)
		x.notifyRemoval(sortedSetEvents, event, key)
	}
}

func collectRanks(v store.Value, from, to int, reverse bool) []scored {
	members := make([]scored, 0, to-from)
	for member, score := range v.Ranks(from, to, reverse) {
		members = append(members, scored{member, score})
	}
	return members
}

func scoredReplies(members []scored, withScores bool) []resp.Value {
	replies := make([]resp.Value, 0, choose(withScores, 2, 1)*len(members))
	for _, m := range members {
		if replies = append(replies, resp.Bulk(m.member)); withScores {
			replies = append(replies, resp.Double(m.score))
		}
	}
	return replies
}
