package cluster

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSnapshotsFallDueAllOverTheLastThirdOfTheLimit(t *testing.T) {
	growths := make([]float64, 1000)
	for i := range growths {
		growths[i] = snapshotDue()
	}
	assert.InDelta(t, 0.68, slices.Min(growths), 0.014)
	assert.InDelta(t, 0.99, slices.Max(growths), 0.01)
}
