package server

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockserver/lockserver/resp"
)

const (
	defaultSlowMicroseconds = 10_000
	defaultSlowlogLength    = 128
	maxSlowlogLength        = 10_000
	maxSlowlogArgs          = 32
	maxSlowlogArgBytes      = 128
)

func init() {
	handle(map[string]handler{
		"slowlog|get":   (*conn).slowlogGet,
		"slowlog|help":  help,
		"slowlog|len":   func(c *conn, _ []string) resp.Value { return resp.Int(len(c.server.slowlog.newestFirst())) },
		"slowlog|reset": func(c *conn, _ []string) resp.Value { c.server.slowlog.clear(); return resp.OK },
	})
}

// slowlog keeps this node's slowest data commands, timed from request to commit. Session commands
// never enter it, so neither do passwords.
type slowlog struct {
	microseconds atomic.Int64 // the threshold; negative logs nothing
	length       atomic.Int64

	mu      sync.Mutex
	nextID  int
	entries []resp.Value // oldest first
}

func newSlowlog() *slowlog {
	l := &slowlog{}
	l.microseconds.Store(defaultSlowMicroseconds)
	l.length.Store(defaultSlowlogLength)
	return l
}

func (l *slowlog) record(c *conn, args []string, took time.Duration) {
	if threshold := l.microseconds.Load(); threshold < 0 || took.Microseconds() < threshold {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, resp.Array(resp.Int(l.nextID), resp.Int(time.Now().Unix()), resp.Int(took.Microseconds()),
		abbreviate(args), resp.Bulk(c.profile.Addr), resp.Bulk(c.profile.Name)))
	l.nextID++
	l.trim()
}

func (l *slowlog) trim() { l.entries = l.entries[max(0, len(l.entries)-int(l.length.Load())):] }

func abbreviate(args []string) resp.Value {
	shown := resp.Bulks(args[:min(len(args), maxSlowlogArgs)]...)
	for i, arg := range shown {
		if excess := len(arg.Str) - maxSlowlogArgBytes; excess > 0 {
			shown[i].Str = fmt.Sprintf("%s... (%d more bytes)", arg.Str[:maxSlowlogArgBytes], excess)
		} else {
			shown[i].Str = strings.Clone(arg.Str)
		}
	}
	if len(args) > maxSlowlogArgs {
		shown[maxSlowlogArgs-1].Str = fmt.Sprintf("... (%d more arguments)", len(args)-maxSlowlogArgs+1)
	}
	return resp.Array(shown...)
}

func (l *slowlog) newestFirst() []resp.Value {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trim()
	entries := slices.Clone(l.entries)
	slices.Reverse(entries)
	return entries
}

func (l *slowlog) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}

func (c *conn) slowlogGet(args []string) resp.Value {
	count, ok := int64(10), true
	if len(args) > 3 {
		return resp.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try SLOWLOG HELP.", args[1])
	}
	if len(args) == 3 {
		count, ok = parseInteger(args[2])
	}
	if !ok || count < -1 {
		return resp.Error("ERR count should be greater than or equal to -1")
	}
	entries := c.server.slowlog.newestFirst()
	if count >= 0 {
		entries = entries[:min(int64(len(entries)), count)]
	}
	return resp.Array(entries...)
}
