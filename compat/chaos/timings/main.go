// Command timings measures how long failovers take on three local nodes with default settings, and
// prints a table. It asserts nothing: run it on a quiet machine, from the compat directory.
package main

import (
	"flag"
	"fmt"
	"log"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/lockserver/lockserver/compat/harness"
)

const restartClients = 16

func main() {
	trials := flag.Int("trials", 9, "how often to kill the leader, and to pause it")
	clients := flag.Int("clients", 64, "clients of the full load")
	loadTime := flag.Duration("load", 10*time.Minute, "how long to count elections under full load")
	flag.Parse()
	if *trials < 1 || *clients < 1 {
		log.Fatal("-trials and -clients must be at least 1")
	}
	err := harness.Run(func(t harness.T) {
		c := harness.StartCluster(t, 3)
		fmt.Println("| measure | result |\n| --- | --- |")
		fmt.Printf("| `kill -9` of the leader to the next write | %s |\n", failovers(t, c, *trials, (*harness.Node).Kill))
		fmt.Printf("| `SIGSTOP` of the leader to the next write | %s |\n", failovers(t, c, *trials, func(n *harness.Node) { pause(t, n) }))
		fmt.Printf("| rolling restart under %d clients | %s |\n", restartClients, rollingRestart(c))
		fmt.Printf("| %v of full load from %d clients | %s |\n", *loadTime, *clients, fullLoad(t, c, *clients, *loadTime))
	})
	if err != nil {
		log.Fatal(err)
	}
}

// pause returns only once the signal has taken effect, so that no write slips in before it.
func pause(t harness.T, n *harness.Node) {
	n.Pause()
	harness.Await(t, n.ID+" to stop", func() error {
		status, err := (&process.Process{Pid: int32(n.PID())}).Status()
		if err == nil && !slices.Contains(status, process.Stop) {
			return fmt.Errorf("its status is %v", status)
		}
		return err
	})
}

func failovers(t harness.T, c *harness.Cluster, trials int, stop func(*harness.Node)) string {
	var times []time.Duration
	for range trials {
		leader, through := c.Leader(), &connection{addrs: []string{c.Follower().Addr}}
		write := func() error { return through.do("INCR", "failovers") }
		// Followers that have just heard from the leader have the longest to wait.
		for range 100 {
			harness.Await(t, "a write", write)
		}
		started := time.Now()
		stop(leader)
		harness.Await(t, "a write", write)
		times = append(times, time.Since(started).Round(time.Millisecond))
		through.close()
		leader.Restart()
	}
	slices.Sort(times)
	return fmt.Sprintf("median %v of %d, from %v to %v", times[trials/2], trials, times[0], times[trials-1])
}

func rollingRestart(c *harness.Cluster) string {
	stop := startLoad(c.Addrs(), restartClients)
	defer stop()
	var slowestStart time.Duration
	first := slices.Index(c.Nodes, c.Leader())
	for i := range c.Nodes {
		n := c.Nodes[(first+i)%len(c.Nodes)]
		n.Terminate()
		started := time.Now()
		n.Restart()
		slowestStart = max(slowestStart, time.Since(started))
	}
	return fmt.Sprintf("%v; each node ready again within %v", stop(), slowestStart.Round(time.Millisecond))
}

func fullLoad(t harness.T, c *harness.Cluster, clients int, length time.Duration) string {
	term := func() int {
		info, err := harness.Info(redis.Options{Addr: c.Leader().Addr}, "raft")
		harness.Check(t, err)
		term, err := strconv.Atoi(info["raft_term"])
		harness.Check(t, err)
		return term
	}
	before := term()
	stop := startLoad(c.Addrs(), clients)
	time.Sleep(length)
	seen := stop()
	return fmt.Sprintf("%d elections; %v", term()-before, seen)
}
