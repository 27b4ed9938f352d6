package server

import (
	"math"
	"strings"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

// handler answers a session command whose arity is already checked. args includes the name.
type handler func(c *conn, args []string) resp.Value

// answered is what a handler returns when it has written its own reply, or has none.
var answered = resp.Value{Kind: math.MaxUint8}

// handlers has the handler of each Session row of the command table, by Spec.Index. The init
// function of each family fills it, and it is read-only afterwards.
var handlers = make([]handler, command.Count())

func handle(byName map[string]handler) {
	for name, h := range byName {
		handlers[command.Lookup(name).Index] = h
	}
}

// replyMode is what CLIENT REPLY has chosen.
type replyMode uint8

const (
	repliesOn replyMode = iota
	repliesOff
	skipNextReply
	skipThisReply
)

var (
	errNoAuth     = resp.Error("NOAUTH Authentication required.")
	errSyntax     = resp.Error("ERR syntax error")
	errNotInteger = resp.Error("ERR value is not an integer or out of range")
)

// dispatch runs one command, or leaves it in the pipeline or the transaction.
func (c *conn) dispatch(args []string) {
	if c.replies == skipNextReply {
		c.replies = skipThisReply
	}
	c.route(args)
	if c.replies == skipThisReply {
		c.runPipeline()
		c.replies = repliesOn
	}
	if len(c.out) >= flushBytes {
		c.flush()
	}
}

func (c *conn) route(args []string) {
	spec, refusal := c.admit(args)
	if spec != nil && !spec.Is(command.Session|command.Blocking) && !c.transaction.open {
		c.enqueue(spec, args)
		return
	}
	if c.runPipeline(); !c.alive() {
		return
	}
	switch {
	case spec == nil && isHTTP(args[0]):
		c.server.stats.refuse(refusedProtocol)
		c.server.warn("dropped an HTTP request on the Redis port", "client", c.profile.Addr)
		c.kill()
	case spec == nil:
		c.reply(c.rejectCommand(args, refusal))
	case c.transaction.open && !actsInsideMulti(spec):
		c.reply(c.queue(spec, args))
	case spec.Is(command.Session):
		c.reply(c.runSession(spec, args))
	default:
		c.runBlocking(spec, args)
	}
}

// admit finds the command's row if this connection may run it now, and else the error.
func (c *conn) admit(args []string) (*command.Spec, resp.Value) {
	spec, refusal := command.Resolve(args)
	switch {
	case spec == nil:
		return nil, refusal
	case !c.authenticated && !spec.Is(command.NoAuth):
		return nil, errNoAuth
	case spec.Is(command.Admin) && !c.profile.Admin:
		return nil, command.NeedsAdmin(c.profile.User, spec.Name)
	case c.inSubscribedMode() && !spec.Is(command.Subscribed):
		return nil, resp.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", spec.Name)
	}
	return spec, resp.Null
}

// isHTTP recognises what a web page can make a browser send. A body needs POST, and every request
// has a Host header before any line that the page controls.
func isHTTP(name string) bool {
	return strings.EqualFold(name, "post") || strings.EqualFold(name, "host:")
}

func (c *conn) runSession(spec *command.Spec, args []string) resp.Value {
	started := c.server.now()
	c.noteActivity(spec, started)
	reply := handlers[spec.Index](c, args)
	c.server.stats.count(spec, c.server.now()-started, reply.IsError())
	return reply
}

// help answers the HELP subcommand of a container, from the table.
func help(_ *conn, args []string) resp.Value { return command.Help(command.Lookup(args[0])) }

// fixed makes a handler that always gives the same reply.
func fixed(v resp.Value) handler { return func(*conn, []string) resp.Value { return v } }
