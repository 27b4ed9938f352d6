package server

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

// maxLabelBytes bounds a client's name, which travels with each of its requests.
const maxLabelBytes = 1 << 10

func init() {
	handle(map[string]handler{
		"client|getname": (*conn).clientGetName,
		"client|help":    help,
		"client|id":      func(c *conn, _ []string) resp.Value { return resp.Int(c.number) },
		"client|info":    func(c *conn, _ []string) resp.Value { return resp.Text(c.describe()) },
		"client|kill":    (*conn).clientKill,
		"client|list":    (*conn).clientList,
		"client|reply":   (*conn).clientReply,
		"client|setinfo": (*conn).clientSetInfo,
		"client|setname": func(c *conn, args []string) resp.Value { return c.setLabel(&c.profile.Name, "Client names", args[2]) },
	})
}

func (c *conn) clientGetName([]string) resp.Value {
	if c.profile.Name == "" {
		return resp.Null
	}
	return resp.Bulk(c.profile.Name)
}

func (c *conn) clientSetInfo(args []string) resp.Value {
	switch strings.ToLower(args[2]) {
	case "lib-name":
		return c.setLabel(&c.profile.library, args[2], args[3])
	case "lib-ver":
		return c.setLabel(&c.profile.libraryVersion, args[2], args[3])
	}
	return resp.Errorf("ERR Unrecognized option '%s'", args[2])
}

func (c *conn) setLabel(field *string, what, text string) resp.Value {
	reply := checkLabel(what, text)
	if !reply.IsError() {
		c.update(func(*profile) { *field = strings.Clone(text) })
	}
	return reply
}

// checkLabel keeps a client's text from breaking up the lines of CLIENT LIST.
func checkLabel(what, text string) resp.Value {
	switch {
	case len(text) > maxLabelBytes:
		return resp.Errorf("ERR %s cannot be longer than %d bytes.", what, maxLabelBytes)
	case strings.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' }):
		return resp.Errorf("ERR %s cannot contain spaces, newlines or special characters.", what)
	}
	return resp.OK
}

func (c *conn) clientReply(args []string) resp.Value {
	switch strings.ToLower(args[2]) {
	case "on":
		c.replies = repliesOn
	case "off":
		c.replies = repliesOff
	case "skip":
		if c.replies != repliesOff {
			c.replies = skipNextReply
		}
	default:
		return errSyntax
	}
	return resp.OK
}

// shownProfile is safe on any goroutine.
func (c *conn) shownProfile() profile {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.profile
}

func (p profile) isSubscriber() bool { return p.subscriptions != [subscriptionKinds]int{} }

// describe gives the connection's line of CLIENT LIST.
func (c *conn) describe() string {
	p, now := c.shownProfile(), c.server.now()
	flags := ""
	for i, set := range []bool{p.isSubscriber(), p.queued >= 0, c.blocked.Load()} {
		if set {
			flags += "Pxb"[i : i+1]
		}
	}
	if flags == "" {
		flags = "N"
	}
	last := "NULL"
	if spec := c.lastCommand.Load(); spec != nil {
		last = spec.Name
	}
	return fmt.Sprintf("id=%d addr=%s laddr=%s fd=-1 name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d watch=%d "+
		"qbuf=0 qbuf-free=0 argv-mem=0 obl=0 oll=0 omem=%d tot-mem=0 events=r cmd=%s user=%s redir=-1 resp=%d lib-name=%s lib-ver=%s\n",
		c.number, p.Addr, c.socket.LocalAddr(), p.Name, (now-c.opened)/time.Second, (now-time.Duration(c.lastActive.Load()))/time.Second,
		flags, p.Database, p.subscriptions[command.ToChannel], p.subscriptions[command.ToPattern], p.subscriptions[command.ToShardChannel],
		p.queued, p.watched, c.socket.pending.Load(), last, p.User, p.Protocol, p.library, p.libraryVersion)
}

// clientFilter picks connections for CLIENT LIST and CLIENT KILL.
type clientFilter func(*conn) bool

func (c *conn) clientList(args []string) resp.Value {
	keep := clientFilter(func(*conn) bool { return true })
	switch options := args[2:]; {
	case len(options) == 0:
	case len(options) == 2 && strings.EqualFold(options[0], "type"):
		var refusal resp.Value
		if keep, refusal = filterByType(options[1]); keep == nil {
			return refusal
		}
	case len(options) >= 2 && strings.EqualFold(options[0], "id"):
		numbers := map[int64]bool{}
		for _, text := range options[1:] {
			number, ok := parseInteger(text)
			if !ok {
				return resp.Error("ERR Invalid client ID")
			}
			numbers[number] = true
		}
		keep = func(other *conn) bool { return numbers[int64(other.number)] }
	default:
		return errSyntax
	}
	var lines strings.Builder
	for _, other := range c.server.conns.all() {
		if keep(other) {
			lines.WriteString(other.describe())
		}
	}
	return resp.Text(lines.String())
}

func filterByType(name string) (clientFilter, resp.Value) {
	switch kind := strings.ToLower(name); kind {
	case "normal", "pubsub":
		return func(c *conn) bool { return c.shownProfile().isSubscriber() == (kind == "pubsub") }, resp.Null
	case "master", "replica", "slave":
		return func(*conn) bool { return false }, resp.Null
	}
	return nil, resp.Errorf("ERR Unknown client type '%s'", name)
}

func (c *conn) clientKill(args []string) resp.Value {
	byAddressAlone := len(args) == 3
	options := args[2:]
	if byAddressAlone {
		options = []string{"addr", args[2], "skipme", "no"}
	}
	filters := map[string]clientFilter{"skipme": func(other *conn) bool { return other != c }}
	for option := range slices.Chunk(options, 2) {
		if len(option) < 2 {
			return errSyntax
		}
		name := strings.ToLower(option[0])
		var refusal resp.Value
		if filters[name], refusal = c.killFilter(name, option[1]); refusal.IsError() {
			return refusal
		}
	}
	victims := c.server.conns.all()
	for _, matches := range filters {
		victims = slices.DeleteFunc(victims, func(other *conn) bool { return !matches(other) })
	}
	for _, victim := range victims {
		if victim == c {
			c.finished = true
		} else {
			victim.kill()
		}
	}
	switch {
	case !byAddressAlone:
		return resp.Int(len(victims))
	case len(victims) == 0:
		return resp.Error("ERR No such client")
	}
	return resp.OK
}

func (c *conn) killFilter(name, value string) (clientFilter, resp.Value) {
	n, isInteger := parseInteger(value)
	var filter clientFilter
	switch name {
	case "id":
		if !isInteger || n <= 0 {
			return nil, resp.Error("ERR client-id should be greater than 0")
		}
		filter = func(other *conn) bool { return int64(other.number) == n }
	case "maxage":
		if !isInteger {
			return nil, resp.Error("ERR maxage is not an integer or out of range")
		}
		if n <= 0 {
			return nil, resp.Error("ERR maxage should be greater than 0")
		}
		filter = func(other *conn) bool { return int64((c.server.now()-other.opened)/time.Second) >= n }
	case "type":
		return filterByType(value)
	case "addr":
		filter = func(other *conn) bool { return other.shownProfile().Addr == value }
	case "laddr":
		filter = func(other *conn) bool { return other.socket.LocalAddr().String() == value }
	case "user":
		filter = func(other *conn) bool { return other.shownProfile().User == value }
	case "skipme":
		skip := strings.EqualFold(value, "yes")
		if !skip && !strings.EqualFold(value, "no") {
			return nil, errSyntax
		}
		filter = func(other *conn) bool { return other != c || !skip }
	default:
		return nil, errSyntax
	}
	return filter, resp.Null
}
