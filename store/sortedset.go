package store

import (
	"iter"
	"math"
	"sort"
)

// A sorted set is a tree of fields, to find a member's score, and a tree of these.
type scored struct {
	score  float64
	member string
}

func scoredBefore(a, b scored) bool {
	return a.score < b.score || a.score == b.score && a.member < b.member
}

func (e scored) bytes() int64 { return scoreBytes + int64(len(e.member)) }

func (f field) scored() scored { return scored{math.Float64frombits(f.number), f.name} }

// Score returns the score of a sorted set's member.
func (v Value) Score(member string) (score float64, ok bool) {
	f, ok := v.read().field(member)
	return f.scored().score, ok
}

// Rank returns how many members come before a member.
func (v Value) Rank(member string) (rank int, ok bool) {
	f, ok := v.read().field(member)
	if !ok {
		return 0, false
	}
	return v.countWhile(func(e scored) bool { return scoredBefore(e, f.scored()) }), true
}

// CountScoresBelow counts the members with a lower score, or with orEqual no higher
// one. Two such counts bound the ranks of a range of scores.
func (v Value) CountScoresBelow(score float64, orEqual bool) int {
	return v.countWhile(func(e scored) bool { return e.score < score || orEqual && e.score == score })
}

// CountMembersBelow is CountScoresBelow for a range of names. As in Redis, it has a
// meaning only if all scores are equal.
func (v Value) CountMembersBelow(member string, orEqual bool) int {
	return v.countWhile(func(e scored) bool { return e.member < member || orEqual && e.member == member })
}

func (v Value) countWhile(below func(scored) bool) int {
	return sort.Search(v.Len(), func(rank int) bool {
		e, _ := v.record.large.scores.GetAt(rank)
		return !below(e)
	})
}

// AtRank returns the member with a rank below Len.
func (v Value) AtRank(rank int) (member string, score float64) {
	e, _ := v.record.large.scores.GetAt(rank)
	return e.member, e.score
}

// Ranks iterates over the members and scores with ranks from start up to, but not
// including, end: from the lowest, or in reverse from the highest.
func (v Value) Ranks(start, end int, reverse bool) iter.Seq2[string, float64] {
	start, end = max(start, 0), min(end, v.Len())
	return func(yield func(string, float64) bool) {
		if start >= end {
			return
		}
		from := start
		if reverse {
			from = end - 1
		}
		walk(v.record.large.scores, from, reverse, func(rank int, e scored) bool {
			return rank >= start && rank < end && yield(e.member, e.score)
		})
	}
}

// ScanScores is Store.Scan for a sorted set. It visits all of a small one at once, by rank.
func (v Value) ScanScores(cursor uint64, count int, visit func(member string, score float64)) (next uint64) {
	if cursor != 0 || v.Len() > smallFields {
		return v.read().scanFields(cursor, count, func(f field) { visit(f.name, f.scored().score) })
	}
	for member, score := range v.Ranks(0, v.Len(), false) {
		visit(member, score)
	}
	return 0
}

// SetScore adds a member to a sorted set or moves it, and reports whether it is new.
// The score must not be NaN. The score that it has already makes no change.
func (s *Store) SetScore(space Space, key, member string, score float64) (added bool) {
	old, exists := s.Lookup(space, key).Score(member)
	if !exists || old != score {
		s.do(Change{Op: OpSetScore, Space: space, Key: key, Field: member, Number: int64(math.Float64bits(score))})
	}
	return !exists
}

// RemoveScore removes a member from a sorted set and reports whether it existed.
func (s *Store) RemoveScore(space Space, key, member string) bool {
	if !s.Lookup(space, key).Has(member) {
		return false
	}
	s.do(Change{Op: OpRemoveScore, Space: space, Key: key, Field: member})
	s.dropIfEmpty(space, key)
	return true
}

// RemoveRanks removes count members of a sorted set from a rank on. They must exist.
func (s *Store) RemoveRanks(space Space, key string, rank, count int) {
	s.removeRange(OpRemoveRanks, space, key, rank, count)
}

func (r *record) applyScoreEdit(c *Change, u *undo) error {
	if c.Op == OpRemoveRanks {
		if !c.within(r.large.scores.Len()) {
			return errRange
		}
		if c.inBulk() && int(c.Count) >= r.large.scores.Len()/rebuildShare {
			r.rebuildWithout(int(c.Number), int(c.Count))
			return nil
		}
		for range c.Count {
			old, _ := r.large.scores.GetAt(int(c.Number))
			r.removeScored(old)
			if !c.inBulk() {
				u.kind, u.content = undoContent, func(r *record) { r.addScored(old) }
			}
		}
		return nil
	}
	f, existed := r.field(c.Field)
	old, now := f.scored(), scored{math.Float64frombits(uint64(c.Number)), f.name}
	stays := c.Op == OpSetScore
	switch {
	case stays && math.IsNaN(now.score):
		return errRange
	case existed:
		r.removeScored(old)
	case stays:
		now.member = keep(c.Field)
	default:
		return errNoField
	}
	if stays {
		r.addScored(now)
	}
	u.kind, u.content = undoContent, func(r *record) {
		if stays {
			r.removeScored(now)
		}
		if existed {
			r.addScored(old)
		}
	}
	return nil
}

// To remove a member takes about as long as to copy rebuildShare of them in order.
const rebuildShare = 8

// rebuildWithout removes count members from a rank on, by putting the others in new trees.
func (r *record) rebuildWithout(rank, count int) {
	old, kept := r.large, &large{fields: newTree(fieldBefore), scores: newTree(scoredBefore)}
	first, _ := old.scores.GetAt(rank)
	last, _ := old.scores.GetAt(rank + count - 1)
	stays := func(e scored) bool { return scoredBefore(e, first) || scoredBefore(last, e) }
	old.scores.Scan(func(e scored) bool {
		if stays(e) {
			kept.scores.Load(e)
		} else {
			r.bytes -= e.bytes()
		}
		return true
	})
	old.fields.Scan(func(f field) bool {
		if stays(f.scored()) {
			kept.fields.Load(f)
		}
		return true
	})
	r.large = kept
}

func (r *record) addScored(e scored) {
	r.putField(field{name: e.member, number: math.Float64bits(e.score)})
	r.large.scores.Set(e)
	r.bytes += e.bytes()
}

func (r *record) removeScored(e scored) {
	r.removeField(e.member)
	r.large.scores.Delete(e)
	r.bytes -= e.bytes()
}
