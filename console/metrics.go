package console

import (
	"regexp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/lockserver/lockserver/cluster"
)

// Metrics is the registry of one node, so that a process can run several. No
// label takes its value from a client.
type Metrics struct {
	*prometheus.Registry

	commit, sync             prometheus.Histogram
	entryRequests, entrySize prometheus.Histogram
	epochs                   prometheus.Counter
}

// NewMetrics returns a registry with the runtime's metrics and those that Hooks feeds.
func NewMetrics(version string) *Metrics {
	registry := prometheus.NewRegistry()
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		h := prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
		registry.MustRegister(h)
		return h
	}
	latencies := prometheus.ExponentialBuckets(0.000125, 2, 16)
	m := &Metrics{
		Registry:      registry,
		commit:        histogram("lockserver_commit_seconds", "Time from sealing an entry to its commit, on the leader.", latencies),
		sync:          histogram("lockserver_fsync_seconds", "Time of one durable append to the log.", latencies),
		entryRequests: histogram("lockserver_entry_requests", "Requests batched into one entry, on the leader.", prometheus.ExponentialBuckets(1, 2, 12)),
		entrySize:     histogram("lockserver_entry_bytes", "Size of one entry, on the leader.", prometheus.ExponentialBuckets(64, 4, 10)),
		epochs:        prometheus.NewCounter(prometheus.CounterOpts{Name: "lockserver_epochs_total", Help: "Epochs that this node saw open. Each new leader opens one."}),
	}
	build := prometheus.NewGauge(prometheus.GaugeOpts{Name: "lockserver_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version}})
	build.Set(1)
	liveHeap := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)})
	registry.MustRegister(m.epochs, build, collectors.NewGoCollector(liveHeap), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Hooks returns the hooks for the node's cluster.Config.
func (m *Metrics) Hooks() cluster.Hooks {
	return cluster.Hooks{
		Commit: func(requests, bytes int, took time.Duration) {
			m.commit.Observe(took.Seconds())
			m.entryRequests.Observe(float64(requests))
			m.entrySize.Observe(float64(bytes))
		},
		Sync:  func(took time.Duration) { m.sync.Observe(took.Seconds()) },
		Epoch: m.epochs.Inc,
	}
}

// Watch adds the metrics of a running node. sample is called once for each scrape.
func (m *Metrics) Watch(sample func() Sample) { m.MustRegister(sampler(sample)) }
