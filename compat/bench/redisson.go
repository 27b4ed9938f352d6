package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/lockserver/lockserver/compat/harness"
)

const (
	redissonModule  = "redisson/3.52.0"
	redissonThreads = 32
)

var redissonObjects = []string{
	"RLock", "FairLock", "ReadLock", "WriteLock", "SpinLock", "RFencedLock", "MultiLock", "RSemaphore",
	"RPermitExpirableSemaphore", "RCountDownLatch", "RRateLimiter", "RAtomicLong", "RBucket", "RMapCache", "RBlockingQueue",
}

// jvm is RedissonLoad.java. One process drives both sides, so they share its compiled code.
type jvm struct {
	pid  int
	conn *conn
}

func (b *bench) redisson() {
	if _, err := exec.LookPath("mvn"); err != nil {
		fmt.Printf("\nSkipped Redisson: %v\n", err)
		return
	}
	cluster := b.lockserver()
	t := b.t
	j := startJVM(t)
	pair := func(object, peerName, peerObject string, peerServers int) []contender {
		contenders := []contender{{nameLockserver, pids(cluster), j.load(object, cluster.Leader().Addr)}}
		if b.uses("redis") {
			p := b.redis()
			contenders = append(contenders, contender{peerName, p.pids[:peerServers], j.load(peerObject, p.addrs[:peerServers]...)})
		}
		return contenders
	}
	locks := pair("RLock", nameRedLock, "RedissonRedLock", replicas)
	for _, c := range locks {
		b.measure(c, jvmWarmUpRounds*b.duration)
	}
	results := b.compareAndShow(fmt.Sprintf("Redisson's RLock and RedissonRedLock, %d threads", redissonThreads), locks)
	b.ratioTarget("Redisson: RLock against RedissonRedLock", results, nameLockserver, nameRedLock, 2)

	printWideHeader(fmt.Sprintf("Redisson's objects, %d threads", redissonThreads))
	for _, object := range redissonObjects {
		b.wideRow(object, pair(object, nameRedis, object, 1))
	}
}

func startJVM(t harness.T) jvm {
	compat := filepath.Join(harness.Root(t), "compat")
	maven := exec.Command("mvn", "--batch-mode", "--quiet", "--projects", redissonModule, "generate-resources")
	maven.Dir = filepath.Join(compat, "java")
	if output, err := maven.CombinedOutput(); err != nil {
		t.Fatalf("fetch Redisson with Maven: %v\n%s", err, output)
	}
	classPath, err := os.ReadFile(filepath.Join(maven.Dir, redissonModule, "target", "classpath.txt"))
	harness.Check(t, err)

	addr := harness.FreeAddr(t)
	process := harness.NewProcess(t, filepath.Join(harness.TempDir(t), "redisson.log"),
		"java", "-cp", string(classPath), filepath.Join(compat, "bench", "RedissonLoad.java"), harness.Port(addr))
	process.Start()
	var socket net.Conn
	process.Await("the JVM to listen", func() (err error) {
		socket, err = net.Dial("tcp", addr)
		return err
	})
	return jvm{process.PID(), newConn(t, socket)}
}

func (j jvm) load(object string, addrs ...string) load {
	return func(t harness.T, warmUp, duration time.Duration) sample {
		before := cpuTime(t, j.pid)
		_, err := fmt.Fprintln(j.conn.socket, object, redissonThreads, warmUp.Milliseconds(), duration.Milliseconds(), strings.Join(addrs, " "))
		harness.Check(t, err)
		line, err := j.conn.reader.ReadString('\n')
		harness.Check(t, err)
		var numbers []time.Duration
		for word := range strings.FieldsSeq(line) {
			n, err := strconv.ParseInt(word, 10, 64)
			harness.Check(t, err)
			numbers = append(numbers, time.Duration(n))
		}
		return sample{steps: int(numbers[0]), latencies: numbers[1:], cpu: cpuTime(t, j.pid) - before}
	}
}
