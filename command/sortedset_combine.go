package command

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	sources, destinationAndSources := KeyRange{CountAt: 1}, KeyRange{First: 1, Last: 1, Step: 1, CountAt: 2}
	register("sorted-set",
		row("zunion", -3, ReadOnly, sources, zcombine{"zunion", union, true}.reply),
		row("zinter", -3, ReadOnly, sources, zcombine{"zinter", intersection, true}.reply),
		row("zdiff", -3, ReadOnly, sources, zcombine{"zdiff", difference, false}.reply),
		row("zunionstore", -4, Write|DenyOOM, destinationAndSources, zcombine{"zunionstore", union, true}.store),
		row("zinterstore", -4, Write|DenyOOM, destinationAndSources, zcombine{"zinterstore", intersection, true}.store),
		row("zdiffstore", -4, Write|DenyOOM, destinationAndSources, zcombine{"zdiffstore", difference, false}.store),
		row("zintercard", -3, ReadOnly, sources, zintercard),
	)
}

// zcombine describes ZUNION or one of its kin.
type zcombine struct {
	name     string
	combine  combiner
	weighted bool // takes WEIGHTS and AGGREGATE
}

func (z zcombine) reply(x *Executor, args []string) (resp.Value, error) {
	members, withScores, err := z.run(x, args[1:], true)
	slices.SortFunc(members, func(a, b scored) int {
		return cmp.Or(cmp.Compare(a.score, b.score), strings.Compare(a.member, b.member))
	})
	return pairsIf(withScores, scoredReplies(members, withScores)), err
}

func (z zcombine) store(x *Executor, args []string) (resp.Value, error) {
	members, _, err := z.run(x, args[2:], false)
	if err != nil {
		return resp.Null, err
	}
	return x.storeScored(args[1], z.name, members), nil
}

func (x *Executor) storeScored(key, event string, members []scored) resp.Value {
	x.replaceKey(key, sortedSetEvents, event, len(members), func(i int) { x.setScore(key, members[i]) })
	return resp.Int(len(members))
}

// run takes the arguments from numkeys on.
func (z zcombine) run(x *Executor, args []string, allowScores bool) (members []scored, withScores bool, err error) {
	c, options, err := x.lookupCombination(z.name, args)
	for err == nil && len(options) > 0 {
		taken := 1
		switch {
		case z.weighted && is(options[0], "weights") && len(options) > len(c.operands):
			taken += len(c.operands)
			err = c.parseWeights(options[1:])
		case z.weighted && is(options[0], "aggregate") && len(options) > 1:
			taken++
			err = c.parseAggregate(options[1])
		case allowScores && is(options[0], "withscores"):
			withScores = true
		default:
			err = errSyntax
		}
		options = options[taken:]
	}
	if err != nil {
		return nil, false, err
	}
	return z.combine(x, c), withScores, nil
}

// lookupCombination reads "numkeys key [key ...]", and returns the arguments that follow.
func (x *Executor) lookupCombination(command string, args []string) (c combination, options []string, err error) {
	keyCount, err := parseInt(args[0])
	switch {
	case err != nil:
		return c, nil, err
	case keyCount < 1:
		return c, nil, replyError("ERR at least 1 input key is needed for '" + command + "' command")
	case keyCount >= int64(len(args)):
		return c, nil, errSyntax
	}
	c.aggregate = sum
	c.operands, err = x.lookupOperands(args[1:1+keyCount], store.Set, store.SortedSet)
	return c, args[1+keyCount:], err
}

func (c *combination) parseWeights(weights []string) (err error) {
	for i := 0; i < len(c.operands) && err == nil; i++ {
		c.operands[i].weight, err = parseFloat(weights[i], "ERR weight value is not a float")
	}
	return err
}

// parseAggregate avoids the built-in min and max, which would let a NaN of 0*inf win.
func (c *combination) parseAggregate(name string) error {
	c.countOnly = is(name, "count")
	switch {
	case is(name, "sum") || c.countOnly:
		c.aggregate = sum
	case is(name, "min"):
		c.aggregate = func(a, b float64) float64 { return choose(b < a, b, a) }
	case is(name, "max"):
		c.aggregate = func(a, b float64) float64 { return choose(b > a, b, a) }
	default:
		return errSyntax
	}
	return nil
}

func zintercard(x *Executor, args []string) (resp.Value, error) {
	c, options, err := x.lookupCombination("zintercard", args[1:])
	if err == nil {
		c.limit, err = parseLimitOption(options)
	}
	if err != nil {
		return resp.Null, err
	}
	return resp.Int(len(intersection(x, c))), nil
}
