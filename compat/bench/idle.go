package main

import (
	"fmt"
	"time"

	"github.com/lockserver/lockserver/compat/harness"
)

// idleRounds is long because the kernel counts CPU time in steps of 10 ms.
const idleRounds = 5

// idle watches two clusters that get no request. A key makes the leader commit its lease clock.
func (b *bench) idle() {
	t := b.t
	names := []string{"no key", "one held lock"}
	clusters := []*harness.Cluster{b.startLockserver(t), b.startLockserver(t)}
	harness.Check(t, dial(t, clusters[1].Leader().Addr).do(replyNull, "EVALSHA", acquireScript.sha, "1", newLockName(), longLeaseMs, newOwner()))
	time.Sleep(b.duration / 2)

	before := []time.Duration{cpuTime(t, pids(clusters[0])...), cpuTime(t, pids(clusters[1])...)}
	watched := idleRounds * b.duration
	time.Sleep(watched)
	printHeader(fmt.Sprint("An idle cluster, over ", watched), "", "share of one core, all three nodes")
	for i, cluster := range clusters {
		percent := 100 * float64(cpuTime(t, pids(cluster)...)-before[i]) / float64(watched)
		printRow(names[i], fmt.Sprintf("%.1f%%", percent))
		b.atMost("Idle, "+names[i]+": share of a core", percent, 1, "%")
	}
}
