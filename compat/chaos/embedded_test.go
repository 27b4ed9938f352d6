package chaos

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/lockserver/lockserver/server"
)

// clockFileVariable makes the test binary a node, as the real binary's wall clock cannot be set.
// It names a file that holds how far the node's wall clock is off.
const clockFileVariable = "CHAOS_CLOCK_FILE"

const clockPollInterval = 50 * time.Millisecond

func TestMain(m *testing.M) {
	if clockFile := os.Getenv(clockFileVariable); clockFile == "" {
		_ = flag.Set("test.parallel", "4") // the tests mostly wait; the command line still overrides this
		m.Run()
	} else if err := serveEmbedded(clockFile, os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

// serveEmbedded takes those flags of `lockserver serve` that the tests use.
func serveEmbedded(clockFile string, args []string) error {
	var offset atomic.Int64
	config := server.Config{
		Peers:     map[string]string{},
		WallClock: func() time.Time { return time.Now().Add(time.Duration(offset.Load())) },
	}
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	for name, value := range map[string]*string{
		"id": &config.ID, "listen": &config.Listen, "peer-listen": &config.PeerListen, "http": &config.HTTP,
		"data": &config.DataDir, "join": &config.Join, "peer-advertise": &config.PeerAdvertise,
	} {
		flags.StringVar(value, name, "", "")
	}
	flags.Uint64Var(&config.SnapshotEntries, "snapshot-entries", 0, "")
	flags.DurationVar(&config.DrainTime, "drain-time", 0, "")
	flags.Func("peers", "", func(list string) error {
		for peer := range strings.SplitSeq(list, ",") {
			id, addr, _ := strings.Cut(peer, "=")
			config.Peers[id] = addr
		}
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	node, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	for {
		text, _ := os.ReadFile(clockFile) // missing or half written: the next look will do
		if off, err := time.ParseDuration(string(text)); err == nil {
			offset.Store(int64(off))
		}
		select {
		case <-time.After(clockPollInterval):
		case <-ctx.Done():
			return node.Close()
		case <-node.Done():
			return node.Wait()
		}
	}
}
