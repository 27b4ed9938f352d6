package lockview

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALimitKeepsTheStartOfTheWholeOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for column := range orders {
		for _, limit := range []int{1, 7, 499, 500, 501} {
			order, err := OrderBy(column, random.IntN(2) == 0)
			require.NoError(t, err)
			all, some := Ranking{Order: order}, Ranking{Order: order, Limit: limit}
			for _, n := range random.Perm(500) {
				l := Lock{ID: ID{Name: strconv.Itoa(n)}, Token: random.Int64N(50), TTLMs: random.Int64N(50) - 1, Waiters: random.Int64N(3)}
				all.Add(l)
				some.Add(l)
				require.Less(t, len(some.kept), 2*limit)
			}
			assert.Equal(t, all.First()[:min(limit, 500)], some.First(), column)
			assert.Equal(t, 500, some.Total)
		}
	}
}

func TestWhatDoesNotApplyComesLast(t *testing.T) {
	early, late, none := Lock{Token: 1, TTLMs: 0}, Lock{Token: 9, TTLMs: 9}, Lock{TTLMs: -1}
	for _, column := range []string{"held", "lease"} {
		assert.Negative(t, orders[column](early, late), column)
		assert.Negative(t, orders[column](late, none), column)
	}
}
