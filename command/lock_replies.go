package command

import (
	"github.com/lockserver/lockserver/locks"
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

const mostContendedCount = 20

func arrayOf[T any](items []T, reply func(T) resp.Value) resp.Value {
	elems := make([]resp.Value, len(items))
	for i, item := range items {
		elems[i] = reply(item)
	}
	return resp.Array(elems...)
}

func appendLockFields(fields []resp.Value, l locks.Lock) []resp.Value {
	token := resp.Null
	if l.Token != 0 {
		token = resp.Int(l.Token)
	}
	return append(fields,
		resp.Bulk("name"), resp.Bulk(l.Name),
		resp.Bulk("kind"), resp.Bulk(l.Kind.String()),
		resp.Bulk("holders"), resp.Int(l.Holders),
		resp.Bulk("token"), token,
		resp.Bulk("held-ms"), resp.Int(l.HeldMs),
		resp.Bulk("ttl-ms"), resp.Int(l.TTLMs),
		resp.Bulk("waiters"), resp.Int(l.Waiters),
		resp.Bulk("attention"), arrayOf(l.Attention, resp.Bulk),
	)
}

func detailsReply(d locks.Details) resp.Value {
	fields := append(appendLockFields(nil, d.Lock),
		resp.Bulk("renewed-ms"), resp.Int(d.RenewedMs),
		resp.Bulk("holder-list"), arrayOf(d.HolderList, holderReply),
		resp.Bulk("queue"), arrayOf(d.Queue, resp.Bulk),
		resp.Bulk("estimates"), arrayOf(d.Estimates, resp.Bulk),
	)
	switch d.Kind {
	case locks.Semaphore:
		fields = append(fields, resp.Bulk("permits"), resp.Int(d.Count))
	case locks.Latch:
		fields = append(fields, resp.Bulk("count"), resp.Int(d.Count))
	default:
	}
	return resp.Map(fields...)
}

func holderReply(h locks.Holder) resp.Value {
	return resp.Map(
		resp.Bulk("id"), resp.Bulk(h.ID),
		resp.Bulk("count"), resp.Int(h.Count),
		resp.Bulk("token"), resp.Int(h.Token),
		resp.Bulk("held-ms"), resp.Int(h.HeldMs),
		resp.Bulk("client-name"), resp.Bulk(h.Name),
		resp.Bulk("client-addr"), resp.Bulk(h.Addr),
	)
}

func eventReply(e locks.Event) resp.Value {
	return resp.Map(
		resp.Bulk("event"), resp.Bulk(e.Event),
		resp.Bulk("cause"), bulkOrNull(e.Cause, e.Cause != ""),
		resp.Bulk("name"), resp.Bulk(e.Name),
		resp.Bulk("database"), resp.Int(e.Database),
		resp.Bulk("kind"), resp.Bulk(e.Kind),
		resp.Bulk("holder"), resp.Bulk(e.Holder),
		resp.Bulk("client-name"), resp.Bulk(e.ClientName),
		resp.Bulk("client-addr"), resp.Bulk(e.ClientAddr),
		resp.Bulk("token"), resp.Int(e.Token),
		resp.Bulk("time-ms"), resp.Int(e.TimeMs),
		resp.Bulk("held-ms"), resp.Int(e.HeldMs),
		resp.Bulk("waited-ms"), resp.Int(e.WaitedMs),
		resp.Bulk("renewed-ms"), resp.Int(e.RenewedMs),
	)
}

func statsReply(tracker *locks.Tracker, now store.Time) resp.Value {
	figures := tracker.Figures()
	var ends, databases []resp.Value
	for i, cause := range locks.Causes {
		ends = append(ends, resp.Bulk(locks.CauseName(cause)), resp.Int(figures.Ends[i]))
	}
	for database, count := range figures.Locks {
		if count > 0 {
			databases = append(databases, resp.Int(database))
		}
	}
	return resp.Map(
		resp.Bulk("time-ms"), resp.Int(now.WallMs()),
		resp.Bulk("held"), resp.Int(figures.Held),
		resp.Bulk("waiters"), resp.Int(figures.Waiters),
		resp.Bulk("databases"), resp.Array(databases...),
		resp.Bulk("grants"), resp.Int(figures.Grants),
		resp.Bulk("ends"), resp.Map(ends...),
		resp.Bulk("long-hold-ms"), resp.Int(tracker.LongHoldMs()),
		resp.Bulk("buckets-ms"), arrayOf(locks.BucketsMs[:], resp.Int),
		resp.Bulk("hold-counts"), arrayOf(figures.Hold.Counts[:], resp.Int),
		resp.Bulk("wait-counts"), arrayOf(figures.Wait.Counts[:], resp.Int),
		resp.Bulk("contended"), arrayOf(tracker.MostContended(mostContendedCount), contendedReply),
		resp.Bulk("estimates"), resp.Array(resp.Bulks("waiters", "wait-counts", "contended")...),
	)
}

func contendedReply(c locks.Contended) resp.Value {
	return resp.Map(
		resp.Bulk("name"), resp.Bulk(c.Name),
		resp.Bulk("database"), resp.Int(c.Database),
		resp.Bulk("refusals"), resp.Int(c.Refusals),
	)
}
