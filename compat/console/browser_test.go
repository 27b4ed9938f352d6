// Package console_test drives the console of real nodes in headless Chromium.
package console_test

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

// browser is one tab. It outlives subtests, so its methods take the running one.
type browser struct {
	ctx context.Context

	mu         sync.Mutex
	complaints []string // exceptions, failed requests, and what the content policy refused
}

func startBrowser(t *testing.T) *browser {
	harness.Need(t, "chromium")
	path, err := exec.LookPath("chromium")
	require.NoError(t, err)
	// chromedp adds --no-sandbox for root alone.
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{ctx: ctx}
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.mu.Lock()
			b.complaints = append(b.complaints, message.Text+" "+message.URL)
			b.mu.Unlock()
		}
	})
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		reading.Wait()
	})
	return b
}

func (b *browser) takeComplaints() (complaints []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	complaints, b.complaints = b.complaints, nil
	return complaints
}

func run[T any](t *testing.T, b *browser, action chromedp.Action[T]) T {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(t, err)
	return result
}

func (b *browser) do(t *testing.T, steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	run(t, b, chromedp.Steps(steps...))
}

func (b *browser) click(t *testing.T, selector string) {
	t.Helper()
	b.do(t, chromedp.Click(chromedp.CSS(selector)))
}

// press sends each character with its key, as a keyboard does. chromedp.KeyEvent sends it apart,
// so it would be typed even where the page has taken the key.
func (b *browser) press(t *testing.T, keys string) {
	t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := *events[0], *events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, event)
			require.NoError(t, err)
		}
	}
}

// texts returns the text of each element that matches.
func (b *browser) texts(t *testing.T, selector string) []string {
	t.Helper()
	return run(t, b, chromedp.Evaluate[[]string](`[...document.querySelectorAll(`+strconv.Quote(selector)+`)].map(e => e.textContent)`))
}

// await waits until the first element that matches contains the text.
func (b *browser) await(t *testing.T, selector, text string) {
	t.Helper()
	harness.Await(t, fmt.Sprintf("%q in %s", text, selector), func() error {
		if found := b.texts(t, selector); len(found) == 0 || !strings.Contains(found[0], text) {
			return fmt.Errorf("the page has %.300q, and complains %q", found[:min(len(found), 3)], b.takeComplaints())
		}
		return nil
	})
}
