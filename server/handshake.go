package server

import (
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/access"
	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

// redisVersion is the version of Redis whose commands are served. Clients choose features by it.
const redisVersion = "7.2.0"

func init() {
	handle(map[string]handler{
		"auth":       (*conn).auth,
		"hello":      (*conn).hello,
		"ping":       (*conn).ping,
		"echo":       func(_ *conn, args []string) resp.Value { return resp.Bulk(args[1]) },
		"select":     (*conn).selectDatabase,
		"reset":      (*conn).reset,
		"quit":       func(c *conn, _ []string) resp.Value { c.finished = true; return resp.OK },
		"acl|whoami": func(c *conn, _ []string) resp.Value { return resp.Bulk(c.profile.User) },
		"wait":       wait,
		"waitaof":    waitAOF,
	})
}

// resetProfile gives the connection the state of a new one.
func (c *conn) resetProfile() {
	c.update(func(p *profile) {
		p.Database, p.Protocol, p.Name, p.queued = 0, resp.RESP2, "", -1
		p.User, p.Admin = access.DefaultUser, !c.server.config.Users.Required()
	})
	c.setAuthenticated(!c.server.config.Users.Required())
}

func (c *conn) setAuthenticated(authenticated bool) {
	limit := c.server.config.Limits.RequestBytes
	if !authenticated {
		limit = min(limit, unauthenticatedRequestBytes)
	}
	c.authenticated = authenticated
	c.reader.SetLimit(limit)
}

func (c *conn) auth(args []string) resp.Value {
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		return c.logIn(args[1], args[2])
	case !c.server.config.Users.Required():
		return resp.Error("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	}
	return c.logIn(access.DefaultUser, args[1])
}

func (c *conn) logIn(name, password string) resp.Value {
	user, ok := c.server.config.Users.Authenticate(name, password)
	if !ok {
		c.server.stats.refuse(refusedPassword)
		c.server.warn("a client gave a wrong password", "client", c.profile.Addr)
		return resp.Error("WRONGPASS invalid username-password pair or user is disabled.")
	}
	c.update(func(p *profile) { p.User, p.Admin = user.Name, user.Admin })
	c.setAuthenticated(true)
	return resp.OK
}

func (c *conn) hello(args []string) resp.Value {
	protocol := c.profile.Protocol
	if len(args) > 1 {
		version, ok := parseInteger(args[1])
		if !ok {
			return resp.Error("ERR Protocol version is not an integer or out of range")
		}
		if version != 2 && version != 3 {
			return resp.Error("NOPROTO unsupported protocol version")
		}
		protocol = resp.Protocol(version)
	}
	var login []string
	name := c.profile.Name
	for options := args[min(2, len(args)):]; len(options) > 0; {
		switch {
		case strings.EqualFold(options[0], "auth") && len(options) >= 3:
			login, options = options[1:3], options[3:]
		case strings.EqualFold(options[0], "setname") && len(options) >= 2:
			name, options = options[1], options[2:]
			if refusal := checkLabel("Client names", name); refusal.IsError() {
				return refusal
			}
		default:
			return resp.Errorf("ERR Syntax error in HELLO option '%s'", options[0])
		}
	}
	if login != nil {
		if reply := c.logIn(login[0], login[1]); reply.IsError() {
			return reply
		}
	}
	if !c.authenticated {
		return resp.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	c.update(func(p *profile) { p.Protocol, p.Name = protocol, strings.Clone(name) })
	if c.subscriber != nil {
		c.out = c.subscriber.setProtocol(protocol, c.out)
	}
	return resp.Map(
		resp.Bulk("server"), resp.Bulk("redis"),
		resp.Bulk("version"), resp.Bulk(redisVersion),
		resp.Bulk("proto"), resp.Int(int(protocol)),
		resp.Bulk("id"), resp.Int(c.number),
		resp.Bulk("mode"), resp.Bulk("standalone"),
		resp.Bulk("role"), resp.Bulk("master"), // every node takes writes
		resp.Bulk("modules"), resp.Array(),
	)
}

func (c *conn) ping(args []string) resp.Value {
	switch {
	case len(args) > 2:
		return command.WrongArity("ping")
	case c.inSubscribedMode():
		return resp.Array(resp.Bulk("pong"), resp.Bulk(strings.Join(args[1:], "")))
	case len(args) == 2:
		return resp.Bulk(args[1])
	}
	return resp.Status("PONG")
}

func (c *conn) selectDatabase(args []string) resp.Value {
	database, err := command.ParseDatabase(args[1])
	if err != nil {
		return resp.Error(err.Error())
	}
	c.update(func(p *profile) { p.Database = database })
	return resp.OK
}

func (c *conn) reset([]string) resp.Value {
	c.endTransaction()
	c.unsubscribeFromAll()
	c.backup.close()
	c.replies = repliesOn
	c.resetProfile()
	return resp.Status("RESET")
}

// wait answers WAIT at once: a write is on a majority of the disks before its reply leaves.
//
// Redisson probes with WAIT 0 0 and WAITAOF 0 0 0. If either exists, it sends lock scripts in
// batches, which it resends after a timeout, so that one acquire can count twice. Only "unknown
// command" turns that off. Redisson 3.16 does not probe, and demands the very number it asked for.
func wait(_ *conn, args []string) resp.Value { return acknowledge(args, args[1:2]) }

func waitAOF(_ *conn, args []string) resp.Value { return acknowledge(args, args[1:3]) }

func acknowledge(args, wanted []string) resp.Value {
	counts := make([]resp.Value, len(wanted))
	isProbe := args[len(args)-1] == "0"
	for i, text := range wanted {
		n, ok := parseInteger(text)
		if !ok {
			return errNotInteger
		}
		counts[i], isProbe = resp.Int(max(n, 0)), isProbe && n == 0
	}
	switch timeout, ok := parseInteger(args[len(args)-1]); {
	case !ok:
		return resp.Error("ERR timeout is not an integer or out of range")
	case timeout < 0:
		return resp.Error("ERR timeout is negative")
	case isProbe:
		return command.UnknownCommand(args)
	case len(counts) == 1:
		return counts[0]
	}
	return resp.Array(counts...)
}

// parseInteger accepts what Redis does: no plus sign, spaces or leading zeros.
func parseInteger(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && text == strconv.FormatInt(n, 10)
}
