package server

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	handle(map[string]handler{
		"config|get":       (*conn).configGet,
		"config|help":      help,
		"config|resetstat": func(c *conn, _ []string) resp.Value { c.server.stats.reset(); return resp.OK },
		"config|set":       (*conn).configSet,
	})
}

// fixedSettings are the Redis settings that have a true value here and that CONFIG SET refuses.
func (s *Server) fixedSettings() map[string]string {
	limits := s.config.Limits
	return map[string]string{
		"appendonly":         "no", // there is no AOF file; the Raft log is what makes writes durable
		"databases":          strconv.Itoa(store.Databases),
		"maxclients":         strconv.Itoa(limits.Connections),
		"maxmemory":          strconv.FormatInt(limits.MemoryBytes, 10),
		"maxmemory-policy":   "noeviction",
		"port":               portOf(s.Addr()),
		"proto-max-bulk-len": strconv.Itoa(limits.RequestBytes),
		"save":               "",
		"timeout":            "0",
	}
}

// numberSetting is a setting of this node alone, which lasts until it stops.
type numberSetting struct {
	value     *atomic.Int64
	low, high int64
}

func (s *Server) numberSettings() map[string]numberSetting {
	return map[string]numberSetting{
		"slowlog-log-slower-than": {&s.slowlog.microseconds, -1, math.MaxInt64},
		"slowlog-max-len":         {&s.slowlog.length, 0, maxSlowlogLength},
	}
}

func (c *conn) configGet(args []string) resp.Value {
	values := c.server.fixedSettings()
	for name, setting := range c.server.numberSettings() {
		values[name] = strconv.FormatInt(setting.value.Load(), 10)
	}
	values[command.SettingNotifications] = ""
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.ContainsFunc(args[2:], func(pattern string) bool { return command.Match(strings.ToLower(pattern), name) }) {
			continue
		}
		if name == command.SettingNotifications {
			var refusal resp.Value
			if values[name], refusal = c.ask(command.GetSettingRequest(name)); refusal.IsError() {
				return refusal
			}
		}
		pairs = append(pairs, name, values[name])
	}
	return resp.Map(resp.Bulks(pairs...)...)
}

// configSet changes all of its settings or none. Any user may set notify-keyspace-events, as
// applications do that for themselves when they start.
func (c *conn) configSet(args []string) resp.Value {
	if len(args)%2 != 0 {
		return errSyntax
	}
	values := map[string]string{}
	for pair := range slices.Chunk(args[2:], 2) {
		name := strings.ToLower(pair[0])
		if _, repeated := values[name]; repeated {
			return configSetFailed(pair[0], "duplicate parameter")
		}
		if refusal := c.checkSetting(pair[0], pair[1]); refusal.IsError() {
			return refusal
		}
		values[name] = pair[1]
	}
	if flags, ok := values[command.SettingNotifications]; ok {
		if _, refusal := c.ask(command.SetNotificationsRequest(flags)); refusal.IsError() {
			return refusal
		}
	}
	for name, setting := range c.server.numberSettings() {
		if n, ok := parseInteger(values[name]); ok {
			setting.value.Store(n)
		}
	}
	return resp.OK
}

func (c *conn) checkSetting(name, value string) resp.Value {
	_, isFixed := c.server.fixedSettings()[strings.ToLower(name)]
	setting, isNumber := c.server.numberSettings()[strings.ToLower(name)]
	switch n, isInteger := parseInteger(value); {
	case strings.EqualFold(name, command.SettingNotifications):
	case isFixed:
		return configSetFailed(name, "can't set immutable config")
	case !isNumber:
		return resp.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", name)
	case !c.profile.Admin:
		return command.NeedsAdmin(c.profile.User, "config|set")
	case !isInteger:
		return configSetFailed(name, "argument couldn't be parsed into an integer")
	case n < setting.low || n > setting.high:
		return configSetFailed(name, fmt.Sprintf("argument must be between %d and %d inclusive", setting.low, setting.high))
	}
	return resp.OK
}

func configSetFailed(name, reason string) resp.Value {
	return resp.Errorf("ERR CONFIG SET failed (possibly related to argument '%s') - %s", name, reason)
}
