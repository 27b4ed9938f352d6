package main

import (
	"context"
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

// Each scenario checks its replies, so a short run shows that the benchmark still fits the server.
func TestAShortRun(t *testing.T) {
	harness.Need(t, "redis-server")
	b := &bench{whole: t, options: options{
		scenarios: []string{"cycles", "hot", "wide"}, peers: []string{"follower", "redis"}, clients: []int{2},
		rounds: 1, duration: 100 * time.Millisecond, size: minSize, chart: filepath.Join(t.TempDir(), "chart.svg"),
	}}
	b.run()

	svg, err := os.ReadFile(b.chart)
	require.NoError(t, err)
	var chart struct {
		Labels []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal(svg, &chart))
	require.Subset(t, chart.Labels, []string{nameLockserver, nameFollower, nameRedLock, nameRedis})
}

func TestACycleFailsOnAWrongReply(t *testing.T) {
	harness.Need(t, "redis-server")
	addr, b := startRedis(t).Addr, &bench{}
	holder, rival := b.newLocker(t, "order", addr), b.newLocker(t, "order", addr)
	require.NoError(t, holder.cycle(t.Context()))
	granted, err := holder.try()
	require.NoError(t, err)
	require.True(t, granted)

	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	_, err = drive(ctx, []step{rival.cycle}, time.Now())
	require.ErrorContains(t, err, `not "$-1\r\n"`)
	require.ErrorContains(t, rival.release(), `not ":1\r\n"`)
}

func TestFigures(t *testing.T) {
	var latencies []time.Duration
	for ms := 200; ms > 0; ms-- {
		latencies = append(latencies, time.Duration(ms)*time.Millisecond)
	}
	require.Equal(t, result{rate: 100, p50: 100 * time.Millisecond, p99: 198 * time.Millisecond}, summarize(latencies, 2*time.Second))
	require.Equal(t, result{rate: 20, slowest: 10, fastest: 90, p99: 2}, medianResult([]result{{rate: 90, p99: 2}, {rate: 10, p99: 9}, {rate: 20, p99: 1}}))
}
