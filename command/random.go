package command

import (
	"math"
	"math/rand/v2"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// Randomness is safe here: only the leader executes, and the log holds what it chose.
func init() {
	register("hash", row("hrandfield", -2, ReadOnly, oneKey, randomMembers(store.Hash, "withvalues")))
	register("set", row("srandmember", -2, ReadOnly, oneKey, randomMembers(store.Set, "")))
	register("sorted-set", row("zrandmember", -2, ReadOnly, oneKey, randomMembers(store.SortedSet, "withscores")))
}

// randomMembers makes the handler for "key [count [pairsKeyword]]".
func randomMembers(kind store.Kind, pairsKeyword string) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		count, withValues, err := parseRandomCount(args[2:], pairsKeyword)
		if err != nil {
			return resp.Null, err
		}
		v, err := x.lookup(args[1], kind)
		if err != nil {
			return resp.Null, err
		}
		if v.Exists() && -count > maxBuiltElements {
			return resp.Null, errTooManyElements
		}
		indexes := pickIndexes(count, v.Len())
		if err := x.spend(workPerProbe * len(indexes)); err != nil {
			return resp.Null, err
		}
		var picked []resp.Value
		for _, index := range indexes {
			member, value := memberAt(v, index)
			if picked = append(picked, resp.Bulk(member)); withValues {
				picked = append(picked, value)
			}
		}
		if len(args) == 2 {
			return firstOrNull(picked), nil
		}
		return pairsIf(withValues, picked), nil
	}
}

func parseRandomCount(options []string, pairsKeyword string) (count int, withValues bool, err error) {
	switch {
	case len(options) == 0:
		return 1, false, nil
	case len(options) > 1 && pairsKeyword == "":
		return 0, false, errSyntax
	}
	count, err = parseNegatable(options[0])
	switch {
	case err != nil || len(options) == 1:
		return count, false, err
	case len(options) > 2 || !is(options[1], pairsKeyword):
		return 0, false, errSyntax
	case max(count, -count) > math.MaxInt64/2:
		return 0, false, replyError("ERR value is out of range")
	default:
		return count, true, nil
	}
}

func memberAt(v store.Value, index int) (member string, value resp.Value) {
	if v.Kind() == store.SortedSet {
		member, score := v.AtRank(index)
		return member, resp.Double(score)
	}
	member, text := v.FieldAt(index)
	return member, resp.Bulk(text)
}

func pairsIf(paired bool, elems []resp.Value) resp.Value {
	if paired {
		return resp.Pairs(elems...)
	}
	return resp.Array(elems...)
}

// pickIndexes picks up to count distinct indexes below length or, for a negative count, that many
// which may repeat. Its cost follows the count, not the length.
func pickIndexes(count, length int) []int {
	if length == 0 {
		return nil
	}
	picked := make([]int, max(-count, min(count, length)))
	moved := map[int]int{} // of a shuffle of all indexes, only the places that have changed
	at := func(place int) int {
		if index, ok := moved[place]; ok {
			return index
		}
		return place
	}
	for i := range picked {
		switch {
		case count < 0:
			picked[i] = rand.IntN(length)
		case count >= length:
			picked[i] = i
		default:
			place := i + rand.IntN(length-i)
			picked[i], moved[place] = at(place), at(i)
		}
	}
	return picked
}
