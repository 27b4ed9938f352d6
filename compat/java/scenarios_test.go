package java_test

import (
	"flag"
	"slices"
	"sync"
	"testing"

	"github.com/lockserver/lockserver/compat/harness"
)

var (
	onRedis  = flag.Bool("redis", false, "check the scenarios themselves: run them on real Redis, in single-server mode")
	selector = flag.String("select", "--select-package=scenarios", "the JUnit selector of the Redisson scenarios to run")
)

// TestRedissonScenarios runs redisson/src/scenarios on each release, side by side on one cluster.
func TestRedissonScenarios(t *testing.T) {
	needJava(t)
	start, selectors := startLockserver, []string{*selector}
	if *onRedis {
		start, selectors = startRedis, append(selectors, "--exclude-tag=lockserver")
	}
	properties := start(t)
	// t.Parallel would run only as many as there are cores, and these mostly wait.
	var runs sync.WaitGroup
	for _, version := range redissonVersions {
		runs.Go(func() {
			t.Run(version, func(t *testing.T) { requirePassed(t, startJUnit(t, "redisson/"+version, selectors, properties)) })
		})
	}
	runs.Wait()
}

func startLockserver(t *testing.T) (properties []string) {
	cluster := harness.StartCluster(t, 3)
	leader := cluster.Leader().Addr
	followers := slices.DeleteFunc(cluster.Addrs(), func(addr string) bool { return addr == leader })
	return []string{
		property("routes", "LEADER", "FOLLOWER", "REPLICATED", "MASTER_SLAVE", "SENTINEL", "CLUSTER", "RESP3"),
		property("nodes", leader, followers[0], followers[1]),
		property("servers", harness.StartNode(t).Addr, harness.StartNode(t).Addr, harness.StartNode(t).Addr),
	}
}

func startRedis(t *testing.T) (properties []string) {
	harness.Need(t, "redis-server")
	primary := harness.StartRedis(t, "--repl-diskless-sync-delay", "0").Addr
	harness.StartRedis(t, "--replicaof", "127.0.0.1", harness.Port(primary)) // for WAIT 1
	return []string{
		property("routes", "LEADER", "RESP3"),
		property("nodes", primary, primary, primary),
		property("servers", primary, harness.StartRedis(t).Addr, harness.StartRedis(t).Addr),
	}
}
