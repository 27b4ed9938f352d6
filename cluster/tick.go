package cluster

import "time"

// tickInterval is how often the leader sends heartbeats and expires keys.
const tickInterval = 250 * time.Millisecond

// UntilTick is the time to the next tick, at most a quarter of a second. All periodic work of a node
// waits for the same ticks, since waking up is most of what an idle process costs.
func UntilTick() time.Duration {
	now := time.Now()
	return now.Truncate(tickInterval).Add(tickInterval).Sub(now)
}
