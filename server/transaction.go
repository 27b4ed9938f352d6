package server

import (
	"slices"
	"strings"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

func init() {
	handle(map[string]handler{
		"multi":   (*conn).multi,
		"exec":    (*conn).exec,
		"discard": (*conn).discard,
		"unwatch": func(c *conn, _ []string) resp.Value { c.endTransaction(); return resp.OK },
	})
}

var watchSpec = command.Lookup("watch")

// transaction is the state that MULTI and WATCH build up for EXEC.
type transaction struct {
	open     bool
	rejected bool // a command could not be queued, so EXEC fails
	dirty    bool // a WATCH did not take hold, so EXEC acts as if its keys had changed
	calls    []call
	watches  map[watchedKey]uint64 // the revision at the first WATCH of each key
	bytes    int
}

type watchedKey struct {
	database int
	key      string
}

func actsInsideMulti(spec *command.Spec) bool {
	switch spec.Name {
	case "multi", "exec", "discard", "quit", "reset":
		return true
	}
	return false
}

func (c *conn) multi([]string) resp.Value {
	if c.transaction.open {
		return resp.Error("ERR MULTI calls can not be nested")
	}
	c.transaction.open = true
	c.update(func(p *profile) { p.queued = 0 })
	return resp.OK
}

func (c *conn) discard([]string) resp.Value {
	if !c.transaction.open {
		return resp.Error("ERR DISCARD without MULTI")
	}
	c.endTransaction()
	return resp.OK
}

func (c *conn) endTransaction() {
	c.transaction = transaction{}
	c.update(func(p *profile) { p.queued, p.watched = -1, 0 })
}

func (c *conn) watch(keys []string, revision uint64) {
	t := &c.transaction
	if t.watches == nil {
		t.watches = map[watchedKey]uint64{}
	}
	for i, key := range keys {
		if _, known := t.watches[watchedKey{c.profile.Database, key}]; known {
			continue
		}
		if t.bytes += argumentBytes(keys[i : i+1]); t.bytes > c.server.config.Limits.TransactionBytes {
			t.dirty = true // and the next command to be queued is refused
			break
		}
		t.watches[watchedKey{c.profile.Database, strings.Clone(key)}] = revision
	}
	c.update(func(p *profile) { p.watched = len(t.watches) })
}

func (c *conn) queue(spec *command.Spec, args []string) resp.Value {
	t := &c.transaction
	switch limit := c.server.config.Limits.TransactionBytes; {
	case spec == watchSpec:
		return resp.Error("ERR WATCH inside MULTI is not allowed")
	case spec.Is(command.Session) && spec.Is(command.PubSub):
		return c.rejectCommand(args, resp.Error("ERR Command not allowed inside a transaction"))
	case t.bytes+argumentBytes(args) > limit:
		c.server.stats.refuse(refusedTransaction)
		return c.rejectCommand(args, resp.Errorf("ERR a transaction may take %d bytes, with the keys that it watches", limit))
	}
	if !t.rejected {
		t.calls = append(t.calls, call{spec, slices.Clone(args)})
		t.bytes += argumentBytes(args)
		c.update(func(p *profile) { p.queued = len(t.calls) })
	}
	return resp.Status("QUEUED")
}

// rejectCommand gives the reply to a command that never started. Inside MULTI that spoils the transaction.
func (c *conn) rejectCommand(args []string, refusal resp.Value) resp.Value {
	spec := command.Lookup(args[0])
	c.server.stats.reject(spec)
	if spec != nil && spec.Name == "exec" {
		c.endTransaction()
		return resp.Error("EXECABORT Transaction discarded because of: " + strings.TrimPrefix(refusal.Str, "ERR "))
	}
	if c.transaction.open {
		c.transaction.rejected, c.transaction.calls = true, nil
	}
	return refusal
}

func (c *conn) exec([]string) resp.Value {
	t := c.transaction
	if !t.open {
		return resp.Error("ERR EXEC without MULTI")
	}
	c.endTransaction()
	switch {
	case t.rejected:
		return resp.Error("EXECABORT Transaction discarded because of previous errors.")
	case t.dirty:
		return resp.NullArray
	}
	reply, err := c.send(t.encode(&c.request), t.calls)
	switch {
	case err != nil:
		return c.failure(err, call{})
	case reply.Outcome == command.Aborted:
		return resp.NullArray
	case reply.Outcome == command.Refused:
		c.relay(reply.Next())
		return answered
	}
	c.update(func(p *profile) { p.Database = reply.Database })
	c.relay(resp.AppendArrayHeader(nil, len(t.calls)))
	for i, queued := range t.calls {
		if queued.spec.Executable() {
			c.relayReplies(&reply, t.calls[i:i+1], 0)
		} else if !c.killed.Load() {
			c.reply(c.runSession(queued.spec, queued.args))
		}
		if len(c.out) >= flushBytes {
			c.writeOut()
		}
	}
	return answered
}

func (t *transaction) encode(request *command.Request) string {
	watches := make([]command.Watch, 0, len(t.watches))
	for watched, revision := range t.watches {
		watches = append(watches, command.Watch{Database: watched.database, Key: watched.key, Revision: revision})
	}
	request.BeginTransaction(watches)
	for _, queued := range t.calls {
		if queued.spec.Executable() {
			request.Add(queued.args)
		}
	}
	return request.String()
}
