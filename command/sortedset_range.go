package command

import (
	"cmp"
	"strings"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	register("sorted-set",
		row("zrange", -4, ReadOnly, oneKey, zrange(rangeQuery{open: true})),
		row("zrevrange", -4, ReadOnly, oneKey, zrange(rangeQuery{reverse: true})),
		row("zrangebyscore", -4, ReadOnly, oneKey, zrange(rangeQuery{by: byScore})),
		row("zrevrangebyscore", -4, ReadOnly, oneKey, zrange(rangeQuery{by: byScore, reverse: true})),
		row("zrangebylex", -4, ReadOnly, oneKey, zrange(rangeQuery{by: byName})),
		row("zrevrangebylex", -4, ReadOnly, oneKey, zrange(rangeQuery{by: byName, reverse: true})),
		row("zrangestore", -5, Write|DenyOOM, twoKeys, zrangestore),
		row("zcount", 4, ReadOnly|Fast, oneKey, zcount(byScore)),
		row("zlexcount", 4, ReadOnly|Fast, oneKey, zcount(byName)),
		row("zremrangebyrank", 4, Write, oneKey, zremrange("zremrangebyrank", byRank)),
		row("zremrangebyscore", 4, Write, oneKey, zremrange("zremrangebyscore", byScore)),
		row("zremrangebylex", 4, Write, oneKey, zremrange("zremrangebylex", byName)),
	)
}

// rangeKind says what the two ends of a range are.
type rangeKind uint8

const (
	byRank rangeKind = iota
	byScore
	byName
)

// ranks turns the ends of a range into a half-open range of ranks in v.
func (kind rangeKind) ranks(v store.Value, low, high string) (from, to int, err error) {
	if kind == byRank {
		start, stop, err := parseInts(low, high)
		from, to = clampRange(start, stop, v.Len())
		return from, to, err
	}
	rankOf := choose(kind == byScore, rankOfScore, rankOfName)
	if from, err = rankOf(v, low, false); err == nil {
		to, err = rankOf(v, high, true)
	}
	return from, max(from, to), err
}

// rankOfScore counts the members that come before a range starts, or up to where it ends.
func rankOfScore(v store.Value, bound string, isEnd bool) (int, error) {
	text, exclusive := strings.CutPrefix(bound, "(")
	score, _, ok := readFloat(strings.TrimLeft(cmp.Or(text, "0"), cSpaces)) // laxer than a score, as in Redis
	if !ok {
		return 0, replyError("ERR min or max is not a float")
	}
	return v.CountScoresBelow(score, isEnd != exclusive), nil
}

func rankOfName(v store.Value, bound string, isEnd bool) (int, error) {
	switch {
	case bound == "-":
		return 0, nil
	case bound == "+":
		return v.Len(), nil
	case strings.HasPrefix(bound, "[") || strings.HasPrefix(bound, "("):
		return v.CountMembersBelow(bound[1:], isEnd != (bound[0] == '(')), nil
	default:
		return 0, replyError("ERR min or max not valid string range item")
	}
}

// lookupRanks reads a sorted set and a range in it. As in Redis, a bad range is reported before a
// wrong type.
func (x *Executor) lookupRanks(key string, kind rangeKind, low, high string) (v store.Value, from, to int, err error) {
	v, typeErr := x.lookup(key, store.SortedSet)
	from, to, err = kind.ranks(v, low, high)
	return v, from, to, cmp.Or(err, typeErr)
}

func zcount(kind rangeKind) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		_, from, to, err := x.lookupRanks(args[1], kind, args[2], args[3])
		return resp.Int(to - from), err
	}
}

func zremrange(name string, kind rangeKind) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		_, from, to, err := x.lookupRanks(args[1], kind, args[2], args[3])
		if err == nil {
			x.removeRanks(args[1], from, to, name)
		}
		return resp.Int(to - from), err
	}
}

// rangeQuery holds the options of ZRANGE, some of which its older forms fix.
type rangeQuery struct {
	open          bool // takes BYSCORE, BYLEX and REV
	storing       bool // does not take WITHSCORES
	by            rangeKind
	reverse       bool
	withScores    bool
	offset, count int64
}

func (q *rangeQuery) parse(options []string) (err error) {
	q.count = -1
	for i := 0; i < len(options) && err == nil; i++ {
		switch option := options[i]; {
		case !q.storing && is(option, "withscores"):
			q.withScores = true
		case is(option, "limit") && i+2 < len(options):
			q.offset, q.count, err = parseInts(options[i+1], options[i+2])
			i += 2
		case q.open && !q.reverse && is(option, "rev"):
			q.reverse = true
		case q.open && q.by == byRank && is(option, "byscore"):
			q.by = byScore
		case q.open && q.by == byRank && is(option, "bylex"):
			q.by = byName
		default:
			err = errSyntax
		}
	}
	switch {
	case err != nil:
		return err
	case q.by == byRank && q.count != -1:
		return replyError("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case q.by == byName && q.withScores:
		return replyError("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
	default:
		return nil
	}
}

// run takes the arguments from the key on.
func (q *rangeQuery) run(x *Executor, args []string) ([]scored, error) {
	if err := q.parse(args[3:]); err != nil {
		return nil, err
	}
	low, high := args[1], args[2]
	if q.reverse && q.by != byRank {
		low, high = high, low
	}
	v, from, to, err := x.lookupRanks(args[0], q.by, low, high)
	switch {
	case err != nil:
		return nil, err
	case q.by != byRank:
		from, to = q.limit(from, to)
	case q.reverse:
		from, to = v.Len()-to, v.Len()-from
	}
	if err := x.spend(to - from); err != nil {
		return nil, err
	}
	return collectRanks(v, from, to, q.reverse), nil
}

// limit applies LIMIT, from the end at which the range is read.
func (q *rangeQuery) limit(from, to int) (int, int) {
	if q.offset < 0 || q.offset >= int64(to-from) {
		return 0, 0
	}
	skip := int(q.offset)
	count := to - from - skip
	if q.count >= 0 {
		count = min(count, int(q.count))
	}
	if q.reverse {
		return to - skip - count, to - skip
	}
	return from + skip, from + skip + count
}

func zrange(fixed rangeQuery) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		q := fixed
		members, err := q.run(x, args[1:])
		return pairsIf(q.withScores, scoredReplies(members, q.withScores)), err
	}
}

func zrangestore(x *Executor, args []string) (resp.Value, error) {
	q := rangeQuery{open: true, storing: true}
	members, err := q.run(x, args[2:])
	if err != nil {
		return resp.Null, err
	}
	return x.storeScored(args[1], "zrangestore", members), nil
}
