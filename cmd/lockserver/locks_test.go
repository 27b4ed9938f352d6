package main

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/console/lockview"
	"github.com/lockserver/lockserver/locks"
)

func take(t *testing.T, conn redis.Conn, name string, options ...any) (token string) {
	t.Helper()
	_, err := redis.String(conn.Do("SET", append([]any{name, "secret", "NX"}, options...)...))
	require.NoError(t, err)
	n, err := redis.Int(conn.Do("LOCK", "TOKEN", name, "secret"))
	require.NoError(t, err)
	return strconv.Itoa(n)
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func TestLocksFindsAndBreaksAStuckLock(t *testing.T) {
	t.Parallel()
	addr, _ := serve(t, "--ephemeral")
	conn := connect(t, addr)
	line := func(args string) []string { return strings.Fields("locks " + args + " -s " + addr) }
	assert.Equal(t, "[]\n", mustRun(t, line("--json")...))

	for i := range 1200 { // more than two pages
		require.NoError(t, conn.Send("SET", "job:"+strconv.Itoa(i), "secret", "NX", "EX", 3600))
	}
	require.NoError(t, conn.Send("SELECT", 3))
	require.NoError(t, conn.Send("CLIENT", "SETNAME", "billing"))
	token := take(t, conn, "stuck")

	all := decoded[[]lockview.Lock](t, mustRun(t, line("list --json")...))
	require.Len(t, all, 1201)
	assert.Equal(t, []string{"job:0", "stuck"}, []string{all[0].Name, all[1200].Name})
	assert.Regexp(t, `NAME\n.* job:110\n.* job:1100\n$`, mustRun(t, line("list --match job:11?* --sort name --limit 2")...))
	for _, flags := range []string{"--attention", "-n 3"} {
		assert.Regexp(t, `NAME\n3 +set-nx +1 +~0 +\S+ +- +`+token+` +no-lease +stuck\n$`, mustRun(t, line("list "+flags)...))
	}
	shown := mustRun(t, line("show stuck -n 3")...)
	assert.Regexp(t, token+` +\S+ +1 +billing +127\.0\.0\.1:\d+ +#[0-9a-f]{8}\n`, shown)
	assert.NotContains(t, shown, "secret")

	for args, want := range map[string]string{
		"show stuck":                      "not held in database 0",
		"break stuck " + token + "0 -n 3": "nothing was broken",
		"break stuck -n 3":                "<token>",
		"list -n 16":                      "database 16",
		"list --sort age":                 "--sort must be",
		"history --count 0":               "COUNT must be",
		"history -n 3":                    "needs a lock's name",
	} {
		_, err := run(t, line(args)...)
		assert.ErrorContains(t, err, want, args)
	}
	assert.Contains(t, mustRun(t, line("break stuck -n 3 "+token)...), "Broke stuck.")
	assert.Regexp(t, `NAME\n\S+ +broken +`+token+` .* stuck\n\S+ +granted .* stuck\n$`, mustRun(t, line("history stuck -n 3")...))
	lost := decoded[[]locks.Event](t, mustRun(t, line("history --abnormal --json")...))
	require.Len(t, lost, 1)
	assert.Equal(t, "billing", lost[0].ClientName)
}

func TestLockNamesStayTextAndCanBePastedBack(t *testing.T) {
	t.Parallel()
	addr, _ := serve(t, "--ephemeral")
	conn := connect(t, addr)
	var printed strings.Builder
	locksRun := func(verb string, args ...string) string {
		out := mustRun(t, append([]string{"locks", verb, "-s", addr}, args...)...)
		printed.WriteString(out)
		return out
	}
	for _, name := range []string{"\x1b[2J", "a\tb\nc", "\x00\xff", "\u009b31m\u202e\x7f\U000e0041", `"quoted"`, " edge ", "", "заказ 17", "-x"} {
		token := take(t, conn, name)
		_, shown, _ := strings.Cut(strings.TrimSuffix(locksRun("list"), "\n"), "no-lease   ")
		assert.Contains(t, locksRun("show", "--", shown), shown)
		if l := decoded[[]lockview.Lock](t, locksRun("list", "--json"))[0]; utf8.ValidString(name) {
			assert.Equal(t, name, l.Name)
		} else {
			assert.Equal(t, "00ff", l.NameHex)
			assert.Contains(t, locksRun("show", name), shown)
		}
		locksRun("break", "--", shown, token)
		assert.Equal(t, 3, strings.Count(locksRun("history", "--", shown), "\n"), "%q", name)
	}
	require.True(t, utf8.ValidString(printed.String()))
	assert.Equal(t, -1, strings.IndexFunc(printed.String(), func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }))
}

func TestLocksWatchFollowsEventsUntilStopped(t *testing.T) {
	t.Parallel()
	addr, stopNode := serve(t, "--ephemeral", "--drain-time", "1ms")
	conn := connect(t, addr)
	await := func(o *output, text string) {
		require.Eventually(t, func() bool { return strings.Contains(o.String(), text) }, patience, time.Millisecond, text)
	}
	watch := func(ctx context.Context, flags ...string) (*output, chan error) {
		var out, progress output
		ended := make(chan error, 1)
		go func() { ended <- Run(ctx, append([]string{"locks", "watch", "-s", addr}, flags...), &out, &progress) }()
		await(&progress, "Watching")
		return &out, ended
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	lines, interrupted := watch(ctx)
	losses, cutOff := watch(t.Context(), "--json", "--abnormal", "--match", "b*")

	require.NoError(t, conn.Send("PUBLISH", locks.EventsChannel, "\x1b[2J"))
	require.NoError(t, conn.Send("SET", "a", "secret", "NX", "PX", 1))
	_, err := conn.Do("SET", "b\xff", "secret", "NX", "PX", 50)
	require.NoError(t, err)
	await(lines, `expired   "b\xff"`)
	await(losses, "\n")
	assert.Equal(t, 4, strings.Count(lines.String(), "\n"))
	assert.Equal(t, "62ff", decoded[locks.Event](t, losses.String()).NameHex)

	interrupt()
	assert.NoError(t, <-interrupted)
	stopNode()
	assert.ErrorContains(t, <-cutOff, "lost the node")
}
