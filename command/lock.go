package command

import (
	"strconv"

	"github.com/lockserver/lockserver/locks"
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// LOCK is lockserver's own. docs/locks.md describes its replies.
func init() {
	lockName := KeyRange{First: 2, Last: 2, Step: 1}
	register("lock",
		container("lock"),
		row("lock|list", -2, ReadOnly, noKeys, lockList),
		row("lock|info", 3, ReadOnly, lockName, lockInfo),
		row("lock|token", 4, ReadOnly|Fast, lockName, lockToken),
		row("lock|history", -2, ReadOnly, noKeys, lockHistory),
		row("lock|stats", 2, ReadOnly, noKeys, lockStats),
		row("lock|break", 4, Write|Admin, lockName, lockBreak),
		row("lock|help", 2, 0, noKeys, help("lock")),
	)
}

const (
	defaultLockCount = 100
	// lockViewWork is what a view costs at most, so that a script cannot loop over them for long.
	lockViewWork = 20_000

	errLockCursor replyError = "ERR invalid cursor"
	errLockCount  replyError = "ERR COUNT must be a positive integer"
)

// Locks returns the executor's lock tracker, for metrics and the log. Whatever guards the
// store guards it.
func (x *Executor) Locks() *locks.Tracker { return x.locks }

func lockList(x *Executor, args []string) (resp.Value, error) {
	filter := locks.Filter{Match: func(string) bool { return true }}
	count, cursor := defaultLockCount, uint64(0)
	err := eachLockOption(args[2:], func(option, value string) (err error) {
		switch {
		case is(option, "match"):
			filter.Match = func(name string) bool { return x.matches(value, name) }
		case is(option, "cursor"):
			if cursor, err = strconv.ParseUint(value, 10, 64); err != nil {
				return errLockCursor
			}
		case is(option, "count"):
			count, err = parseAtLeast(value, 1, errLockCount)
		case is(option, "only") && is(value, "attention"):
			filter.Attention = true
		default:
			return errSyntax
		}
		return err
	})
	if err != nil {
		return resp.Null, err
	}
	page, next := x.locks.List(x.db, cursor, count, filter)
	x.pageRows, x.pageFields = x.pageRows[:0], x.pageFields[:0]
	for _, l := range page {
		from := len(x.pageFields)
		x.pageFields = appendLockFields(x.pageFields, l)
		x.pageRows = append(x.pageRows, resp.Map(x.pageFields[from:]...))
	}
	return resp.Array(resp.Bulk(strconv.FormatUint(next, 10)), resp.Array(x.pageRows...)), x.spend(lockViewWork)
}

func eachLockOption(args []string, take func(option, value string) error) error {
	if len(args)%2 != 0 {
		return errSyntax
	}
	for i := 0; i < len(args); i += 2 {
		if err := take(args[i], args[i+1]); err != nil {
			return err
		}
	}
	return nil
}

func lockInfo(x *Executor, args []string) (resp.Value, error) {
	details, held := x.locks.Inspect(x.db, args[2])
	if !held {
		return resp.Null, nil
	}
	return detailsReply(details), x.spend(details.Holders + len(details.Queue))
}

// lockToken asks the store, so it answers for a lock of any shape.
func lockToken(x *Executor, args []string) (resp.Value, error) {
	if token, held := x.store.Lookup(x.db, args[2]).Token(args[3]); held {
		return resp.Int(token), nil
	}
	return resp.Null, nil
}

func lockHistory(x *Executor, args []string) (resp.Value, error) {
	query, options := locks.Query{Space: x.db, Count: defaultLockCount}, args[2:]
	if len(options)%2 == 1 { // options come in pairs, so a lock may be called COUNT
		query.Named, query.Name, options = true, options[0], options[1:]
		x.store.Lookup(x.db, query.Name) // an expiry that is due belongs in the answer
	}
	err := eachLockOption(options, func(option, value string) (err error) {
		switch {
		case is(option, "count"):
			query.Count, err = parseAtLeast(value, 1, errLockCount)
		case is(option, "only") && is(value, "abnormal"):
			query.Abnormal = true
		default:
			return errSyntax
		}
		return err
	})
	if err != nil {
		return resp.Null, err
	}
	events := locks.History(x.store, query)
	return arrayOf(events, eventReply), x.spend(lockViewWork + 30*len(events))
}

func lockStats(x *Executor, _ []string) (resp.Value, error) {
	return statsReply(x.locks, x.store.Time()), x.spend(lockViewWork)
}

func lockBreak(x *Executor, args []string) (resp.Value, error) {
	token, err := parseInt(args[3])
	if err != nil {
		return resp.Null, err
	}
	broken := locks.Break(x.store, x.db, args[2], uint64(token))
	switch {
	case broken && x.exists(args[2]):
		x.notify(hashEvents, "hdel", args[2])
	case broken:
		x.notify(genericEvents, "del", args[2])
	}
	return resp.Flag(broken), nil
}

// wakeSubscribers follows a subscription; see locks.WakeIfFree.
func (x *Executor) wakeSubscribers(space store.Space, channels []string) {
	if space == store.Patterns {
		return
	}
	for _, channel := range channels {
		locks.WakeIfFree(x.store, x.db, space, channel)
	}
}
