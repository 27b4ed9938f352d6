package lockview

import (
	"encoding/hex"
	"unicode/utf8"

	"github.com/lockserver/lockserver/locks"
)

// The types follow the replies in docs/locks.md. A time that does not apply is locks.Unknown.

// ID names a lock. NameHex is set if the name is not UTF-8, which JSON cannot carry.
type ID struct {
	Database int    `json:"database"`
	Name     string `json:"name"`
	NameHex  string `json:"name-hex,omitempty"`
}

// Lock is a row of LOCK LIST.
type Lock struct {
	ID
	Kind      string   `json:"kind"`
	Holders   int64    `json:"holders"`
	Token     int64    `json:"token,omitempty"`
	HeldMs    int64    `json:"held-ms"`
	TTLMs     int64    `json:"ttl-ms"`
	Waiters   int64    `json:"waiters"`
	Attention []string `json:"attention"`
}

// Details is the reply to LOCK INFO.
type Details struct {
	Lock
	RenewedMs  int64    `json:"renewed-ms"`
	HolderList []Holder `json:"holder-list"`
	Queue      []string `json:"queue"`
	Permits    *int64   `json:"permits,omitempty"`
	Count      *int64   `json:"count,omitempty"`
	Estimates  []string `json:"estimates"`
}

// Holder is one grant of a live lock.
type Holder struct {
	ID         string `json:"id"`
	Count      int64  `json:"count"`
	Token      int64  `json:"token"`
	HeldMs     int64  `json:"held-ms"`
	ClientName string `json:"client-name"`
	ClientAddr string `json:"client-addr"`
}

// Stats is the part of LOCK STATS that describes the present.
type Stats struct {
	TimeMs     int64       `json:"time-ms"`
	Held       int64       `json:"held"`
	Waiters    int64       `json:"waiters"`
	Databases  []int       `json:"databases"`
	LongHoldMs int64       `json:"long-hold-ms"`
	Contended  []Contended `json:"contended"`
}

// Contended is a lock with its recent refusals.
type Contended struct {
	ID
	Refusals int64 `json:"refusals"`
}

// record is a map as RESP2 has it: names and values in turn. A missing field reads as zero.
type record []any

func recordOf(reply any) record {
	fields, _ := reply.([]any)
	return fields
}

func (r record) field(name string) any {
	for i := 0; i+1 < len(r); i += 2 {
		if key, _ := r[i].([]byte); string(key) == name {
			return r[i+1]
		}
	}
	return nil
}

func (r record) text(name string) string { return textOf(r.field(name)) }
func (r record) int(name string) int64   { return intOf(r.field(name)) }

func (r record) optionalInt(name string) *int64 {
	if n, present := r.field(name).(int64); present {
		return &n
	}
	return nil
}

func textOf(reply any) string {
	text, _ := reply.([]byte)
	return string(text)
}

func intOf(reply any) int64 {
	n, _ := reply.(int64)
	return n
}

// listOf never returns nil, so that JSON has [] for an empty list.
func listOf[T any](reply any, decode func(any) T) []T {
	elems, _ := reply.([]any)
	list := make([]T, len(elems))
	for i, elem := range elems {
		list[i] = decode(elem)
	}
	return list
}

func idOf(database int, name string) ID {
	id := ID{Database: database, Name: name}
	if !utf8.ValidString(name) {
		id.NameHex = hex.EncodeToString([]byte(name))
	}
	return id
}

func lockOf(database int, r record) Lock {
	return Lock{
		ID: idOf(database, r.text("name")), Kind: r.text("kind"), Holders: r.int("holders"), Token: r.int("token"),
		HeldMs: r.int("held-ms"), TTLMs: r.int("ttl-ms"), Waiters: r.int("waiters"), Attention: listOf(r.field("attention"), textOf),
	}
}

func detailsOf(database int, r record) *Details {
	return &Details{
		Lock: lockOf(database, r), RenewedMs: r.int("renewed-ms"), HolderList: listOf(r.field("holder-list"), holderOf),
		Queue: listOf(r.field("queue"), textOf), Permits: r.optionalInt("permits"), Count: r.optionalInt("count"),
		Estimates: listOf(r.field("estimates"), textOf),
	}
}

func holderOf(reply any) Holder {
	r := recordOf(reply)
	return Holder{
		ID: r.text("id"), Count: r.int("count"), Token: r.int("token"), HeldMs: r.int("held-ms"),
		ClientName: r.text("client-name"), ClientAddr: r.text("client-addr"),
	}
}

func eventOf(reply any) locks.Event {
	r := recordOf(reply)
	id := idOf(int(r.int("database")), r.text("name"))
	return locks.Event{
		Event: r.text("event"), Cause: r.text("cause"), Name: id.Name, NameHex: id.NameHex, Database: id.Database,
		Kind: r.text("kind"), Holder: r.text("holder"), ClientName: r.text("client-name"), ClientAddr: r.text("client-addr"),
		Token: uint64(r.int("token")), TimeMs: r.int("time-ms"),
		HeldMs: r.int("held-ms"), WaitedMs: r.int("waited-ms"), RenewedMs: r.int("renewed-ms"),
	}
}

func statsOf(r record) Stats {
	return Stats{
		TimeMs: r.int("time-ms"), Held: r.int("held"), Waiters: r.int("waiters"), LongHoldMs: r.int("long-hold-ms"),
		Databases: listOf(r.field("databases"), func(reply any) int { return int(intOf(reply)) }),
		Contended: listOf(r.field("contended"), func(reply any) Contended {
			c := recordOf(reply)
			return Contended{ID: idOf(int(c.int("database")), c.text("name")), Refusals: c.int("refusals")}
		}),
	}
}
