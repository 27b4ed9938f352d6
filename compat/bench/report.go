package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/lockserver/lockserver/compat/harness"
)

// target is a figure that the project aims for, beside the one measured.
type target struct {
	what, goal, measured string
	met                  bool
}

func (b *bench) atLeast(what string, value, goal float64, unit string) {
	b.targets = append(b.targets, target{what, fmt.Sprintf("at least %g%s", goal, unit), fmt.Sprintf("%.2f%s", value, unit), value >= goal})
}

func (b *bench) atMost(what string, value, goal float64, unit string) {
	b.targets = append(b.targets, target{what, fmt.Sprintf("at most %g%s", goal, unit), fmt.Sprintf("%.2f%s", value, unit), value <= goal})
}

// ratioTarget notes one rate against another, if both were measured.
func (b *bench) ratioTarget(what string, results map[string]result, name, against string, goal float64) {
	if results[name].rate > 0 && results[against].rate > 0 {
		b.atLeast(what, results[name].rate/results[against].rate, goal, "x")
	}
}

func (b *bench) printTargets() {
	if len(b.targets) == 0 {
		return
	}
	printHeader("Targets", "", "target", "measured", "met")
	for _, t := range b.targets {
		met := "**no**"
		if t.met {
			met = "yes"
		}
		printRow(t.what, t.goal, t.measured, met)
	}
}

// compareAndShow prints each contender's figures, and the first one's rate as a multiple of each.
func (b *bench) compareAndShow(title string, contenders []contender) map[string]result {
	results, first := b.compare(title, b.duration, contenders), contenders[0].name
	chart := panel{title: title}
	printHeader(title, "", "a second", "range of rounds", "p50", "p99", "servers' CPU each", "load's CPU each", first+" is")
	for _, c := range contenders {
		r := results[c.name]
		printRow(c.name, count(r.rate), count(r.slowest)+" to "+count(r.fastest), millis(r.p50), millis(r.p99),
			micros(r.serverCPU), micros(r.loadCPU), ratio(results[first].rate, r.rate))
		chart.bars = append(chart.bars, bar{c.name, r.rate})
	}
	b.panels = append(b.panels, chart)
	return results
}

func printHeader(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	printRow(columns...)
	fmt.Println("| --- |" + strings.Repeat(" ---: |", len(columns)-1))
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }
func count(n float64) string         { return humanize.Comma(int64(n + 0.5)) }
func millis(d time.Duration) string  { return fmt.Sprintf("%.2f ms", d.Seconds()*1e3) }
func micros(d time.Duration) string  { return fmt.Sprintf("%d µs", d.Microseconds()) }

func ratio(a, b float64) string {
	if a == 0 || b == 0 { // the round was shorter than a step
		return "-"
	}
	return fmt.Sprintf("%.2fx", a/b)
}

func (b *bench) printMachine() {
	cpus, err := cpu.Info()
	harness.Check(b.whole, err)
	fmt.Printf("- %d cores of %s, %s/%s, %s\n", runtime.NumCPU(), cpus[0].ModelName, runtime.GOOS, runtime.GOARCH, runtime.Version())
	fmt.Printf("- an append and fsync in %s takes %s (set TMPDIR for another disk)\n", os.TempDir(), millis(b.syncLatency()))
	fmt.Printf("- medians of %d interleaved rounds of %v\n", b.rounds, b.duration)
	if b.uses("redis") {
		b.printVersion("redis-server", "--version")
	}
	if b.uses("etcd") {
		b.printVersion(b.options.etcd, "--version")
	}
	if b.uses("zookeeper") {
		b.printVersion("java", "-cp", b.options.zookeeper, "org.apache.zookeeper.version.VersionInfoMain")
	}
}

func (b *bench) printVersion(program string, args ...string) {
	output, err := exec.Command(program, args...).Output()
	if err != nil {
		b.whole.Fatalf("ask %s for its version: %v", program, err)
	}
	line, _, _ := strings.Cut(string(output), "\n")
	fmt.Println("-", line)
}

// syncLatency shows whether the data directories are on a real disk, which every figure depends on.
func (b *bench) syncLatency() time.Duration {
	file, err := os.Create(filepath.Join(harness.TempDir(b.whole), "probe"))
	harness.Check(b.whole, err)
	defer func() { _ = file.Close() }()
	latencies := make([]time.Duration, 101)
	for i := range latencies {
		start := time.Now()
		_, err := file.Write(make([]byte, 256))
		harness.Check(b.whole, err)
		harness.Check(b.whole, file.Sync())
		latencies[i] = time.Since(start)
	}
	return summarize(latencies, time.Second).p50
}
