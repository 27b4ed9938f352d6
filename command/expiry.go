package command

import (
	"math"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	register("generic",
		row("expire", -3, Write|Fast, oneKey, expire("expire", inSeconds)),
		row("pexpire", -3, Write|Fast, oneKey, expire("pexpire", inMillis)),
		row("expireat", -3, Write|Fast, oneKey, expire("expireat", atSeconds)),
		row("pexpireat", -3, Write|Fast, oneKey, expire("pexpireat", atMillis)),
		row("ttl", 2, ReadOnly|Fast, oneKey, ttl(inSeconds)),
		row("pttl", 2, ReadOnly|Fast, oneKey, ttl(inMillis)),
		row("expiretime", 2, ReadOnly|Fast, oneKey, ttl(atSeconds)),
		row("pexpiretime", 2, ReadOnly|Fast, oneKey, ttl(atMillis)),
		row("persist", 2, Write|Fast, oneKey, persist),
	)
}

// timeFormat is a way to write a deadline. The zero value is none.
type timeFormat struct {
	unitMs   int64
	absolute bool // a Unix time, not a time from now
}

var (
	inSeconds = timeFormat{unitMs: 1000}
	inMillis  = timeFormat{unitMs: 1}
	atSeconds = timeFormat{unitMs: 1000, absolute: true}
	atMillis  = timeFormat{unitMs: 1, absolute: true}
)

func invalidExpiry(command string) replyError {
	return replyError("ERR invalid expire time in '" + command + "' command")
}

// deadline converts a time to the lease clock. A time that has come gives a deadline that isPast.
func (x *Executor) deadline(n int64, format timeFormat, command string) (int64, error) {
	now := x.store.Time()
	if n > math.MaxInt64/format.unitMs || n < math.MinInt64/format.unitMs {
		return 0, invalidExpiry(command)
	}
	leftMs := n * format.unitMs
	if format.absolute {
		leftMs = max(leftMs, -1) - now.WallMs()
	} else if _, err := addInts(now.WallMs(), leftMs); err != nil {
		return 0, invalidExpiry(command)
	}
	return now.LeaseMs + min(max(leftMs, -1), store.NoDeadline-1-now.LeaseMs), nil
}

func (x *Executor) isPast(deadline int64) bool {
	return deadline != store.KeepDeadline && deadline <= x.store.Time().LeaseMs
}

// setDeadline gives an existing key a deadline, or deletes it if that has come.
func (x *Executor) setDeadline(key string, deadline int64) {
	if x.isPast(deadline) {
		x.delete(key)
		return
	}
	x.store.SetDeadline(x.db, key, deadline)
	x.notify(genericEvents, "expire", key)
}

// expireCondition holds the options of EXPIRE.
type expireCondition struct{ nx, xx, gt, lt bool }

func parseExpireCondition(options []string) (c expireCondition, err error) {
	for _, option := range options {
		switch {
		case is(option, "nx"):
			c.nx = true
		case is(option, "xx"):
			c.xx = true
		case is(option, "gt"):
			c.gt = true
		case is(option, "lt"):
			c.lt = true
		default:
			return c, replyError("ERR Unsupported option " + clip(option, maxQuotedBytes))
		}
	}
	switch {
	case c.nx && (c.xx || c.gt || c.lt):
		return c, replyError("ERR NX and XX, GT or LT options at the same time are not compatible")
	case c.gt && c.lt:
		return c, replyError("ERR GT and LT options at the same time are not compatible")
	default:
		return c, nil
	}
}

func (c expireCondition) forbids(current, wanted int64) bool {
	return c.nx && current != store.NoDeadline || c.xx && current == store.NoDeadline ||
		c.gt && wanted <= current || c.lt && wanted >= current
}

func expire(name string, format timeFormat) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		condition, err := parseExpireCondition(args[3:])
		if err != nil {
			return resp.Null, err
		}
		n, err := parseInt(args[2])
		if err != nil {
			return resp.Null, err
		}
		deadline, err := x.deadline(n, format, name)
		if err != nil {
			return resp.Null, err
		}
		if v := x.store.Lookup(x.db, args[1]); !v.Exists() || condition.forbids(v.Deadline(), deadline) {
			return resp.Int(0), nil
		}
		x.setDeadline(args[1], deadline)
		return resp.Int(1), nil
	}
}

func ttl(format timeFormat) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		v := x.store.Lookup(x.db, args[1])
		switch {
		case !v.Exists():
			return resp.Int(-2), nil
		case v.Deadline() == store.NoDeadline:
			return resp.Int(-1), nil
		}
		now := x.store.Time()
		ms := v.Deadline() - now.LeaseMs
		if format.absolute {
			ms = min(ms, math.MaxInt64-now.WallMs()) + now.WallMs()
		}
		return resp.Int((uint64(ms) + uint64(format.unitMs/2)) / uint64(format.unitMs)), nil
	}
}

func persist(x *Executor, args []string) (resp.Value, error) {
	return resp.Flag(x.persist(args[1])), nil
}

func (x *Executor) persist(key string) (hadDeadline bool) {
	if x.store.Lookup(x.db, key).Deadline() == store.NoDeadline {
		return false
	}
	x.store.SetDeadline(x.db, key, store.NoDeadline)
	x.notify(genericEvents, "persist", key)
	return true
}

// expiryOption holds what SET and GETEX say of a key's deadline.
type expiryOption struct {
	format timeFormat // of EX, PX, EXAT or PXAT
	time   string
	plain  bool // KEEPTTL for SET, PERSIST for GETEX
}

// take reads an expiry option from the start of options. It takes no argument if there is none, or
// if it conflicts with an earlier one.
func (o *expiryOption) take(options []string, plainKeyword string) (taken int) {
	var format timeFormat
	switch option := options[0]; {
	case is(option, plainKeyword) && !o.timed():
		o.plain = true
		return 1
	case is(option, "px"):
		format = inMillis
	case is(option, "ex"):
		format = inSeconds
	case is(option, "pxat"):
		format = atMillis
	case is(option, "exat"):
		format = atSeconds
	default:
		return 0
	}
	if len(options) < 2 || o.plain || o.timed() && o.format != format {
		return 0
	}
	o.format, o.time = format, options[1]
	return 2
}

func (o *expiryOption) timed() bool { return o.format != timeFormat{} }

// optionDeadline gives the deadline for store.SetString.
func (x *Executor) optionDeadline(o expiryOption, command string) (int64, error) {
	switch {
	case o.plain:
		return store.KeepDeadline, nil
	case !o.timed():
		return store.NoDeadline, nil
	}
	n, err := parseInt(o.time)
	if err != nil {
		return 0, err
	}
	if n <= 0 {
		return 0, invalidExpiry(command)
	}
	return x.deadline(n, o.format, command)
}
