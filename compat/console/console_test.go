package console_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

// take gets a SET NX lock and returns its token. A lease of 0 is none.
func take(t *testing.T, client *redis.Client, name string, lease time.Duration) string {
	t.Helper()
	require.True(t, client.SetNX(t.Context(), name, "secret", lease).Val())
	token, _ := client.Do(t.Context(), "LOCK", "TOKEN", name, "secret").Int()
	return strconv.Itoa(token)
}

func held(t *testing.T, client *redis.Client, name string) bool {
	n, err := client.Exists(t.Context(), name).Result()
	require.NoError(t, err)
	return n == 1
}

func request(t *testing.T, method, url string, header http.Header) (status int, body string) {
	r, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	require.NoError(t, err)
	r.Header = header
	response, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func TestPage(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	cluster := harness.StartCluster(t, 3)
	node := cluster.Follower()
	client, page := harness.Client(t, node.Addr), "http://"+node.HTTPAddr+"/"

	t.Run("hostile names stay text", func(t *testing.T) {
		shown := map[string]string{
			`<img src=x onerror=alert(1)>`:     `<img src=x onerror=alert(1)>`,
			`"></a><script>alert(1)</script>`:  `"></a><script>alert(1)</script>`,
			"a&token=1#%41+;заказ":             "a&token=1#%41+;заказ",
			"\x00\xff\xfe":                     `\x00\xff\xfe`,
			"line\nbreak\x1b[2J\u202egnp.exe ": `line\x0abreak\x1b[2J\u{202e}gnp.exe\x20`,
			"":                                 "(empty)",
			strings.Repeat("w", 5000):          strings.Repeat("w", 300) + "…",
		}
		hostile := redis.NewClient(&redis.Options{Addr: node.Addr, ClientName: "<img/src=x>"})
		defer hostile.Close()
		var want []string
		for name, text := range shown {
			take(t, hostile, name, 0)
			want = append(want, text)
		}
		b.do(t, chromedp.Navigate(page))
		b.await(t, "#health", "3 of 3 nodes ready")
		b.await(t, "#locks-count", "7 locks")
		b.await(t, "#attention", "4 more")
		require.ElementsMatch(t, want, b.texts(t, "#locks .name"))
		for i, text := range want {
			b.click(t, fmt.Sprintf("#locks tr:nth-child(%d) .name", i+1))
			b.await(t, "#lock[open] #lock-name", text)
			b.await(t, "#lock-body:has([data-token])", "<img/src=x>")
			assert.Empty(t, b.texts(t, ":is(main, dialog) :is(img, script)"))
			assert.NotContains(t, b.texts(t, "body")[0], "secret")
			b.press(t, kb.Escape)
			b.await(t, "#lock:not([open])", "")
		}
		// A dialog's close event comes a moment late, and must not undo a link that was followed meanwhile.
		b.click(t, "#locks .name")
		b.await(t, "#lock[open] #lock-name", want[0])
		require.Equal(t, "#database=0&name=next", run(t, b, chromedp.Evaluate[string](`{
			const drawer = document.getElementById("lock");
			drawer.close();
			location.hash = "database=0&name=next";
			drawer.dispatchEvent(new Event("close"));
			location.hash;
		}`)))
		b.await(t, "#lock[open] #lock-name", "next")
		b.press(t, kb.Escape)
		b.await(t, "#lock:not([open])", "")

		b.do(t, chromedp.EmulateViewport(360, 740))
		assert.Equal(t, 360, run(t, b, chromedp.Evaluate[int](`document.documentElement.scrollWidth`)))
		b.do(t, chromedp.EmulateViewport(1280, 900))
		assert.Empty(t, b.takeComplaints())
		require.NoError(t, client.FlushAll(t.Context()).Err())
	})

	t.Run("break asks first, and ends only the grant that it asked about", func(t *testing.T) {
		const name = "stuck:\xff"
		first := take(t, client, name, 0)
		b.do(t, chromedp.Navigate("about:blank"), chromedp.Navigate(page))
		b.press(t, "/STUCK")
		b.await(t, "#locks-count", "1 lock found")
		b.press(t, kb.Enter+kb.Enter)
		b.click(t, "[data-token]:enabled")
		b.await(t, "#confirm[open]", "Token"+first)
		b.press(t, kb.Enter) // the default is Cancel
		b.await(t, "#confirm:not([open])", "")

		b.click(t, "[data-token]")
		require.EqualValues(t, 1, client.Del(t.Context(), name).Val())
		second := take(t, client, name, 0)
		b.await(t, `[data-token="`+second+`"]`, "Break")
		b.click(t, "#confirm-yes")
		b.await(t, "#lock-notice", "Nothing was broken")
		require.True(t, held(t, client, name))

		b.click(t, "[data-token]")
		b.press(t, kb.Tab+kb.Enter)
		b.await(t, "#lock-body", "Nobody holds this lock now")
		assert.False(t, held(t, client, name))
		assert.Equal(t, []string{"broken", "granted", "released", "granted"}, b.texts(t, "#lock-body .badge"))
		node.AwaitLog("broken from the console")
		assert.Empty(t, b.takeComplaints())
	})

	t.Run("another origin cannot break", func(t *testing.T) {
		token := take(t, client, "target", time.Hour)
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `<!doctype html><form method=post action="%sapi/break?database=0&name=target&token=%s"><button>go</button></form>`, page, token)
		}))
		defer other.Close()
		b.do(t, chromedp.Navigate(other.URL))
		_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS("button")))
		require.NoError(t, err)
		b.await(t, "body", "cross-origin request")
		assert.EqualValues(t, 1, client.Del(t.Context(), "target").Val())
	})

	t.Run("an application's user follows a link to a fair lock, and cannot break it", func(t *testing.T) {
		guarded, app := startGuardedNode(t)
		const queueUp = `redis.call('hincrby', KEYS[1], ARGV[1], 1) return redis.call('rpush', KEYS[2], 'next:1', '<b>last:1')`
		keys := []string{"fair", "redisson_lock_queue:{fair}"}
		require.NoError(t, app.Eval(t.Context(), queueUp, keys, "61510a86-7c1e-4b52-9a30-d809d5022503:47").Err())
		b.do(t, chromedp.Navigate("http://default:apple@"+guarded.HTTPAddr+"/#database=0&name=fair"))
		b.await(t, "#whoami", "default (read-only)")
		b.await(t, "[data-token]:disabled", "Break")
		assert.Equal(t, []string{"next:1", "<b>last:1"}, b.texts(t, "#lock-body li"))
		b.press(t, kb.Escape)
		b.await(t, "#lock:not([open])", "")
		b.await(t, "#attention", "no lease")
		b.await(t, "#locks", "fair")
		b.press(t, "jjp")
		b.await(t, "#locks .name:focus", "fair")
		b.await(t, "#pause", "Paused")
		harness.Await(t, "the close event, which comes late, to clear the address", func() error {
			if hash := run(t, b, chromedp.Evaluate[string](`location.hash`)); hash != "" {
				return fmt.Errorf("it ends in %s", hash)
			}
			return nil
		})
	})

	t.Run("100,000 locks", func(t *testing.T) {
		const fill = `for i = ARGV[1], ARGV[1] + 999 do redis.call('SET', string.format('job:%06d', i), 'secret', 'NX', 'EX', 3600) end return 1`
		for i := 0; i < 100_000; i += 1000 {
			require.NoError(t, client.Eval(t.Context(), fill, nil, i).Err())
		}
		other := redis.NewClient(&redis.Options{Addr: node.Addr, DB: 5})
		defer other.Close()
		take(t, other, "forgotten", 0)
		take(t, client, "overrun", time.Millisecond)

		started := time.Now()
		b.do(t, chromedp.Navigate(page))
		b.await(t, "#locks-count", "first 200 of 100,001 locks")
		t.Log("listed in", time.Since(started))
		assert.Equal(t, "job:000000", b.texts(t, "#locks .name")[0])
		b.await(t, "#attention .row", "expired while heldoverrun")
		b.await(t, "#attention", "no leasedb5forgotten")
		assert.Less(t, len(b.texts(t, "*")), 5000)

		b.click(t, `[data-sort="held"]`)
		b.await(t, "#locks .name", "forgotten")
		assert.Equal(t, "job:099999", b.texts(t, "#locks .name")[1])
		b.press(t, "/b:05432")
		b.await(t, "#locks-count", "10 locks found")
		b.await(t, "#plots figure:last-child", "p99")

		b.click(t, "#locks .name") // its grant has left the history
		b.await(t, "#lock-body time", "~")
		b.press(t, kb.Escape)
	})

	t.Run("a lost quorum shows", func(t *testing.T) {
		for _, other := range cluster.Nodes {
			if other != node {
				other.Kill()
			}
		}
		b.await(t, "#health", "No leader")
		b.await(t, "#cluster", "unreachable")
		b.await(t, "#problem", "out of date")
		b.await(t, "#figures.stale", "100,001")
	})
}

// startGuardedNode has the users default:apple, an application, and root:radish, an admin.
func startGuardedNode(t *testing.T) (*harness.Node, *redis.Client) {
	users := filepath.Join(t.TempDir(), "users")
	require.NoError(t, os.WriteFile(users, []byte("default app apple\nroot admin radish\n"), 0o600))
	node := harness.StartNode(t, "--users-file", users)
	client := redis.NewClient(&redis.Options{Addr: node.Addr, Password: "apple"})
	t.Cleanup(func() { client.Close() })
	return node, client
}

func TestOnlyAnAdminOnThePageBreaks(t *testing.T) {
	t.Parallel()
	node, client := startGuardedNode(t)
	path := "@" + node.HTTPAddr + "/api/break?database=0&name=a&token=" + take(t, client, "a", 0)
	fromPage := http.Header{"Lockserver-Console": {"1"}}

	for why, c := range map[string]struct {
		method, url string
		header      http.Header
		want        int
	}{
		"a wrong password": {"POST", "root:apple" + path, fromPage, 401},
		"an application":   {"POST", "default:apple" + path, fromPage, 403},
		"a link":           {"GET", "root:radish" + path, fromPage, 405},
		"a form":           {"POST", "root:radish" + path, http.Header{}, 403},
		"another site":     {"POST", "root:radish" + path, http.Header{"Lockserver-Console": {"1"}, "Sec-Fetch-Site": {"same-site"}}, 403},
		"a bad token":      {"POST", "root:radish" + path + "x", fromPage, 400},
		"a bad database":   {"POST", "root:radish" + strings.Replace(path, "=0", "=16", 1), fromPage, 400},
	} {
		status, _ := request(t, c.method, "http://"+c.url, c.header)
		assert.Equal(t, c.want, status, why)
		require.True(t, held(t, client, "a"), why)
	}
	_, body := request(t, "POST", "http://root:radish"+path, fromPage)
	assert.Equal(t, "true\n", body)
	assert.False(t, held(t, client, "a"))
}

func TestMetricsCountLocksAndNameNone(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	client := harness.Client(t, node.Addr)
	take(t, client, "order:held", time.Hour)
	take(t, client, "order:released", time.Hour)
	require.NoError(t, client.Del(t.Context(), "order:released").Err())
	require.NoError(t, client.Do(t.Context(), "LOCK", "BREAK", "order:broken", take(t, client, "order:broken", 0)).Err())

	_, metrics := request(t, "GET", "http://"+node.HTTPAddr+"/metrics", http.Header{})
	for _, line := range []string{
		"locks_held 1", "lock_waiters 0", "lock_grants_total 3",
		`lock_ends_total{cause="released"} 1`, `lock_ends_total{cause="broken"} 1`, `lock_ends_total{cause="expired"} 0`,
		`lock_hold_seconds_bucket{le="3600"} 1`, "lock_hold_seconds_count 1", `lock_wait_seconds_bucket{le="0.001"} 3`,
	} {
		assert.Contains(t, metrics, "\nlockserver_"+line+"\n")
	}
	assert.NotContains(t, metrics, "order:")
}
