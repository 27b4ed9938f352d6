package console

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/locks"
)

// Sample is what a node knows of itself at one moment, without asking another.
type Sample struct {
	Ready     bool
	Raft      cluster.Status
	Followers []cluster.Follower

	Keys                      int
	DataBytes, DataLimitBytes int64

	Locks locks.Figures

	Connections, ConnectionLimit int
	// Commands has a row for each command of the table that has been used.
	Commands []CommandCounts
	// Refusals counts, by a fixed set of causes, the clients and commands turned away.
	Refusals map[string]uint64
}

// CommandCounts are the totals of one command since the node started.
type CommandCounts struct {
	Name          string
	Calls, Errors uint64
	Seconds       float64
}

// sampler is an unchecked collector: it describes each metric where it reports it.
type sampler func() Sample

func (sampler) Describe(chan<- *prometheus.Desc) {}

func (sample sampler) Collect(out chan<- prometheus.Metric) {
	s := sample()
	report := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("lockserver_"+name, help, nil, labels), kind, value)
	}
	gauge := func(name, help string, value float64) { report(prometheus.GaugeValue, name, help, value, nil) }

	gauge("ready", "1 if /readyz succeeds.", oneIf(s.Ready))
	gauge("leader", "1 if this node leads.", oneIf(s.Raft.Role == "leader"))
	gauge("voter", "1 if this node votes.", oneIf(s.Raft.Voter))
	gauge("term", "Raft's term. It rises with each election.", float64(s.Raft.Term))
	gauge("applied_index", "Index of the last entry applied.", float64(s.Raft.AppliedIndex))
	gauge("snapshot_index", "Index of the last entry in the latest snapshot.", float64(s.Raft.SnapshotIndex))
	gauge("lag_entries", "Committed entries that this node has yet to apply.", float64(s.Raft.Lag))
	gauge("keys", "Keys in all databases.", float64(s.Keys))
	gauge("data_bytes", "Stored data, as counted against --max-memory.", float64(s.DataBytes))
	gauge("data_limit_bytes", "--max-memory, or 0 for no limit.", float64(s.DataLimitBytes))
	gauge("connections", "Open client connections.", float64(s.Connections))
	gauge("connection_limit", "--max-connections.", float64(s.ConnectionLimit))

	gauge("locks_held", "Grants that stand.", float64(s.Locks.Held))
	gauge("lock_waiters", "Subscriptions to Redisson's lock channels: an estimate of the waiters.", float64(s.Locks.Waiters))
	report(prometheus.CounterValue, "lock_grants_total", "Grants in the whole cluster that this node has applied.", float64(s.Locks.Grants), nil)
	for i, cause := range locks.Causes {
		report(prometheus.CounterValue, "lock_ends_total", "Ends of grants in the whole cluster that this node has applied.",
			float64(s.Locks.Ends[i]), prometheus.Labels{"cause": locks.CauseName(cause)})
	}
	out <- lockHistogram("lockserver_lock_hold_seconds", "How long released grants were held.", s.Locks.Hold)
	out <- lockHistogram("lockserver_lock_wait_seconds", "Time from an owner's first refused attempt to its grant: an estimate.", s.Locks.Wait)

	for _, f := range s.Followers {
		peer := prometheus.Labels{"peer": f.ID}
		report(prometheus.GaugeValue, "follower_lag_entries", "Entries that a follower is behind, on the leader.", float64(f.Lag), peer)
		report(prometheus.GaugeValue, "follower_silent_seconds", "Time since a follower last answered, on the leader.", f.SilentFor.Seconds(), peer)
	}
	for _, c := range s.Commands {
		command := prometheus.Labels{"command": c.Name}
		report(prometheus.CounterValue, "commands_total", "Commands that clients of this node ran.", float64(c.Calls), command)
		report(prometheus.CounterValue, "command_errors_total", "Commands that were answered with an error.", float64(c.Errors), command)
		report(prometheus.CounterValue, "command_seconds_total", "Time spent on commands.", c.Seconds, command)
	}
	for cause, count := range s.Refusals {
		report(prometheus.CounterValue, "refusals_total", "Clients and commands turned away.", float64(count), prometheus.Labels{"cause": cause})
	}
}

func lockHistogram(name, help string, h locks.Histogram) prometheus.Metric {
	buckets := map[float64]uint64{}
	var within uint64
	for i, boundMs := range locks.BucketsMs {
		within += h.Counts[i]
		buckets[float64(boundMs)/1000] = within
	}
	return prometheus.MustNewConstHistogram(prometheus.NewDesc(name, help, nil, nil), h.Total, float64(h.SumMs)/1000, buckets)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
