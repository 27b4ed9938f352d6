package console_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

var screenshots = flag.String("screenshots", "", "play a two-minute scene and save pictures of it in this directory; light.png is docs/console.png")

const (
	sceneTime = 112 * time.Second
	// lockScript leaves what Redisson's RLock leaves.
	lockScript = `
		if redis.call('exists', KEYS[1]) == 1 then return 0 end
		redis.call('hincrby', KEYS[1], ARGV[2], 1)
		return redis.call('pexpire', KEYS[1], ARGV[1])`
	unlockScript = `return redis.call('hexists', KEYS[1], ARGV[1]) == 1 and redis.call('del', KEYS[1]) or 0`
)

// service is a made-up application that takes locks.
type service struct {
	*redis.Client
	ctx   context.Context
	owner string
}

func (s service) sleep(d time.Duration) bool {
	select {
	case <-s.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (s service) lock(name string, lease time.Duration) {
	for s.Eval(s.ctx, lockScript, []string{name}, lease.Milliseconds(), s.owner).Val() != int64(1) {
		if !s.sleep(40 * time.Millisecond) {
			return
		}
	}
}

func (s service) work(name string, lease, takes time.Duration) {
	s.lock(name, lease)
	s.sleep(takes)
	s.Eval(s.ctx, unlockScript, []string{name}, s.owner)
}

func playScene(t *testing.T, addr string) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	start := func(name string, play func(service)) {
		s := service{
			Client: redis.NewClient(&redis.Options{Addr: addr, ClientName: name}), ctx: t.Context(),
			owner: fmt.Sprintf("%08x-7c1e-4b52-9a30-%012x:%d", rand.Uint32(), rand.Int64N(1<<48), 20+rand.IntN(80)),
		}
		running.Go(func() {
			defer s.Close()
			play(s)
			<-s.ctx.Done()
		})
	}
	about := func(d time.Duration) time.Duration { return time.Duration(rand.ExpFloat64() * float64(d)) }
	for i := range 24 {
		start(fmt.Sprint("checkout-", i%4+1), func(s service) {
			for s.sleep(about(150 * time.Millisecond)) {
				s.work(fmt.Sprint("stock:sku-", 1040+int(rand.ExpFloat64()*6)*7), 30*time.Second, about(30*time.Millisecond))
			}
		})
	}
	for range 16 {
		start("payments-1", func(s service) {
			for s.sleep(about(time.Second)) {
				s.work(fmt.Sprint("order:", 880_000+rand.IntN(9999)), 30*time.Second, about(4*time.Second))
			}
		})
	}
	start("billing-2", func(s service) { // a watchdog that outlives its work
		const name = "invoice-run:eu-west"
		s.work(name, 30*time.Second, time.Second)
		for s.lock(name, 30*time.Second); s.sleep(10 * time.Second); {
			s.PExpire(s.ctx, name, 30*time.Second)
		}
	})
	for range 3 {
		start("billing-1", func(s service) {
			waiter := s.Subscribe(s.ctx, "redisson_lock__channel:{invoice-run:eu-west}")
			<-s.ctx.Done()
			waiter.Close()
		})
	}
	start("reports-1", func(s service) { // work that outlasts its lease
		for s.sleep(20 * time.Second) {
			s.work("report:daily-sales", 10*time.Second, 15*time.Second)
		}
	})
	start("migrator", func(s service) {
		s.sleep(70 * time.Second)
		s.SetNX(s.ctx, "schema-migration", s.owner, 0)
	})
}

func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("pictures are made only with -screenshots DIR")
	}
	cluster := harness.StartCluster(t, 3)
	playScene(t, cluster.Leader().Addr)
	time.Sleep(sceneTime)
	b := startBrowser(t)
	b.do(t, chromedp.Navigate("http://"+cluster.Nodes[0].HTTPAddr))
	b.await(t, "#attention", "held long")
	for _, look := range []struct {
		name, scheme  string
		width, height int64
	}{{"light", "light", 1280, 860}, {"dark", "dark", 1280, 860}, {"phone", "light", 390, 844}} {
		save := func(suffix string, shot chromedp.Action[[]byte]) {
			require.NoError(t, os.WriteFile(filepath.Join(*screenshots, look.name+suffix+".png"), run(t, b, shot), 0o644))
		}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
		})
		require.NoError(t, err)
		b.do(t, chromedp.EmulateViewport(look.width, look.height))
		save("", chromedp.FullScreenshot(100))
		b.click(t, `#attention [data-key^="held-long"]`)
		b.await(t, "#lock-body", "billing-2")
		save("-lock", chromedp.CaptureScreenshot())
		b.click(t, "[data-token]")
		save("-break", chromedp.CaptureScreenshot())
		b.click(t, "#confirm-no")
		b.press(t, kb.Escape)
		b.click(t, `#attention [data-key^="expired"]`)
		b.await(t, "#lock-body", "never renewed")
		save("-timeline", chromedp.CaptureScreenshot())
		b.press(t, kb.Escape)
	}
}
