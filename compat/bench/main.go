// Bench measures lockserver beside other lock services, all on this machine and in one run, and
// prints Markdown tables. It knows the servers only by their wire protocols.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockserver/lockserver/compat/harness"
)

type scenario struct {
	name string
	run  func(*bench)
}

var scenarios = []scenario{
	{"idle", (*bench).idle},
	{"cycles", (*bench).cycles},
	{"hot", (*bench).hotLock},
	{"redisson", (*bench).redisson},
	{"million", (*bench).million},
	{"wide", (*bench).wide},
}

// peerNames is what lockserver's leader is compared with. "follower" is lockserver through a follower.
var peerNames = []string{"follower", "redis", "etcd", "zookeeper"}

const minSize = 1000

type options struct {
	scenarios   []string
	peers       []string
	clients     []int
	rounds      int
	duration    time.Duration
	size        int
	chart       string
	pipelineDel bool
	serverFlags []string
	etcd        string
	zookeeper   string
}

// bench is one run. The services that it shares between scenarios stay up, idle, until the run ends.
type bench struct {
	options
	whole    harness.T // lasts the run
	t        harness.T // lasts the current scenario
	services services
	targets  []target
	panels   []panel
}

func main() {
	log.SetFlags(log.Ltime)
	o := parseFlags()
	if err := harness.Run(func(t harness.T) { (&bench{options: o, whole: t}).run() }); err != nil {
		log.Fatal(err)
	}
}

// run goes on after a scenario fails, and fails at the end.
func (b *bench) run() {
	b.dropMissingPeers()
	b.printMachine()
	var failures []error
	for _, s := range scenarios {
		if !slices.Contains(b.scenarios, s.name) {
			continue
		}
		start := time.Now()
		err := harness.Run(func(t harness.T) {
			b.t = t
			s.run(b)
		})
		if err != nil {
			fmt.Printf("\n**The scenario %s failed: %v**\n", s.name, err)
			failures = append(failures, err)
		}
		log.Printf("%s took %v", s.name, time.Since(start).Round(time.Second))
	}
	b.printTargets()
	if b.chart != "" {
		failures = append(failures, writeChart(b.chart, b.panels))
	}
	harness.Check(b.whole, errors.Join(failures...))
}

// scoped runs body, and then stops what it started through its T.
func (b *bench) scoped(what string, body func(harness.T)) {
	if err := harness.Run(body); err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
}

func parseFlags() options {
	// One client comes after many, by when ZooKeeper has compiled all of its hot code.
	o := options{peers: slices.Clone(peerNames), clients: []int{busyClients, 1, crowdClients}}
	for _, s := range scenarios {
		o.scenarios = append(o.scenarios, s.name)
	}
	choiceFlag("scenarios", &o.scenarios)
	choiceFlag("peers", &o.peers)
	flag.Func("clients", "client counts for the cycles scenario (default 64,1,512)", func(text string) error {
		o.clients = nil
		for _, word := range words(text) {
			n, err := strconv.Atoi(word)
			if err != nil || n < 1 {
				return fmt.Errorf("%q is not a positive number", word)
			}
			o.clients = append(o.clients, n)
		}
		return nil
	})
	flag.IntVar(&o.rounds, "rounds", 3, "interleaved rounds, of which the median is shown")
	flag.DurationVar(&o.duration, "duration", 2*time.Second, "length of one round for one service")
	flag.IntVar(&o.size, "size", 1_000_000, "held locks in the million scenario, and members of the wide table's large collections")
	flag.StringVar(&o.chart, "chart", "", "write an SVG chart of the lock comparisons to this file")
	flag.BoolVar(&o.pipelineDel, "pipeline-del", false, "send a cycle's DEL with the next acquire, not on a second connection as Redisson does")
	flag.Func("server-flags", "extra flags for each lockserver node, separated by spaces", func(text string) error {
		o.serverFlags = strings.Fields(text)
		return nil
	})
	flag.StringVar(&o.etcd, "etcd", "etcd", "the etcd program")
	flag.StringVar(&o.zookeeper, "zookeeper", "/usr/share/java/zookeeper.jar", "ZooKeeper's jar")
	flag.Parse()
	if flag.NArg() > 0 || o.rounds < 1 || o.duration <= 0 || o.size < minSize {
		fmt.Fprintln(os.Stderr, "bench takes only flags; -rounds and -duration must be positive, and -size at least", minSize)
		os.Exit(2)
	}
	return o
}

// choiceFlag lets a flag narrow list, which starts as all the choices.
func choiceFlag(name string, list *[]string) {
	all := strings.Join(*list, ",")
	flag.Func(name, "any of "+all+" (default all)", func(text string) error {
		*list = words(text)
		for _, word := range *list {
			if !slices.Contains(words(all), word) {
				return fmt.Errorf("%q is not one of %s", word, all)
			}
		}
		return nil
	})
}

func words(list string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
}
