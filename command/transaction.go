package command

import (
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// MULTI queues commands in the connection, and EXEC sends them as one request.
func init() {
	register("transactions", row("watch", -2, NoScript|Fast, allKeys, watch))
	watchSpec = Lookup("watch")
}

var watchSpec *Spec

// watch expires its keys now, or EXEC would take that for a change. The connection remembers them,
// with the revision that the Reply carries.
func watch(x *Executor, args []string) (resp.Value, error) {
	for _, key := range args[1:] {
		x.store.Lookup(x.db, key)
	}
	return resp.OK, nil
}

func (x *Executor) runTransaction(d *decoder[string], now func() store.Time) []byte {
	x.beginStep(now)
	x.locks.BeginTransaction()
	changed := false
	for range d.count() {
		database, key, revision := d.number(), d.text(), d.number()
		if d.bad || database >= store.Databases {
			return x.refuse(errMalformedRequest)
		}
		changed = changed || x.store.ChangedSince(store.Space(database), key, revision)
	}
	if changed {
		x.endStep()
		return x.reply(Aborted, 0)
	}
	for len(d.rest) > 0 || d.bad {
		if !x.nextCommand(d) {
			return x.refuse(errMalformedRequest)
		}
		if _, err := x.runCommand(x.args); err != nil {
			return x.refuse(err)
		}
	}
	x.endStep()
	return x.reply(Ran, 0)
}
