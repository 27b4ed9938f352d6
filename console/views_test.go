package console

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/locks"
)

func TestSearchTakesTextAsTyped(t *testing.T) {
	for _, c := range []struct {
		search, name string
		want         bool
	}{
		{" Order:1 ", "shop:ORDER:17", true},
		{"order*7", "order:17", true},
		{"a[0]", "a[0]", true},
		{"a[0]", "a0", false},
		{"a?", "ab", false},
		{`c:\`, `C:\temp`, true},
		{"заказ", "\xffзаказ:1", true},
		{"é", "\xe3\xa9", false},
	} {
		assert.Equal(t, c.want, command.Match(searchPattern(c.search), c.name), "%q in %q", c.search, c.name)
	}
}

func TestTrendCoversItsWindowAlone(t *testing.T) {
	var trend Trend
	var totals locks.Totals
	now := time.Now()
	assert.Empty(t, trend.activity(now).Steps)
	for range 1000 {
		now = now.Add(TrendInterval)
		totals.Grants += 5
		totals.Ends[0] += 3
		totals.Ends[1] += 2
		totals.Hold.Total += 3
		totals.Hold.Counts[4] += 3
		trend.Record(now, totals)
	}
	recent := trend.activity(now.Add(time.Second))
	require.Len(t, recent.Steps, 300)
	assert.Equal(t, step{FromMs: 3000, ToMs: 1000, Grants: 5, Losses: 2}, recent.Steps[299])
	assert.EqualValues(t, 900, recent.HoldCounts[4])
}
