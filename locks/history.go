package locks

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/lockserver/lockserver/store"
)

// EventsChannel gets each Event as JSON, while it has a subscriber.
const EventsChannel = "__lockserver__:locks"

// Event is a grant or its end, as people see it.
type Event struct {
	Event      string `json:"event"`           // "granted" or "ended"
	Cause      string `json:"cause,omitempty"` // of an end
	Name       string `json:"name"`            // cut to store.EventTextBytes
	NameHex    string `json:"name-hex,omitempty"`
	Database   int    `json:"database"`
	Kind       string `json:"kind"`
	Holder     string `json:"holder"`
	ClientName string `json:"client-name"`
	ClientAddr string `json:"client-addr"`
	Token      uint64 `json:"token"`
	TimeMs     int64  `json:"time-ms"`    // Unix time on the leader
	HeldMs     int64  `json:"held-ms"`    // of an end
	WaitedMs   int64  `json:"waited-ms"`  // of a grant; an estimate
	RenewedMs  int64  `json:"renewed-ms"` // how long before this the lease was last set, or Unknown
}

func describe(e *store.Event) Event {
	out := Event{
		Event: "granted", Name: e.Key, Database: int(e.Space), Kind: Kind(e.Label).String(), Holder: e.Field,
		Token: e.Token, TimeMs: e.At.WallMs(), HeldMs: e.At.LeaseMs - e.SinceMs, WaitedMs: e.WaitedMs, RenewedMs: Unknown,
	}
	out.ClientAddr, out.ClientName = splitClient(e.Client)
	if e.Cause != store.NoCause {
		out.Event, out.Cause = "ended", CauseName(e.Cause)
	}
	if e.LeasedMs != store.NoDeadline {
		out.RenewedMs = e.At.LeaseMs - e.LeasedMs
	}
	if Kind(e.Label) == SetNX {
		out.Holder = fingerprintID(e.Fingerprint)
	}
	return out
}

// Query picks events from the history.
type Query struct {
	Named    bool // only those of the lock Name in Space
	Space    store.Space
	Name     string
	Abnormal bool // only ends other than a release
	Count    int
}

// History returns the latest events that match, newest first.
func History(s *store.Store, q Query) []Event {
	journals := []store.Journal{store.Abnormal, store.Routine}
	if q.Abnormal {
		journals = journals[:1]
	}
	name := q.Name[:min(len(q.Name), store.EventTextBytes)]
	var found []*store.Event
	for _, journal := range journals {
		left := q.Count
		for e := range s.Events(journal) {
			if left == 0 {
				break
			}
			if !q.Named || e.Space == q.Space && e.Key == name {
				found, left = append(found, e), left-1
			}
		}
	}
	slices.SortFunc(found, func(a, b *store.Event) int { return cmp.Compare(b.Revision, a.Revision) })
	events := make([]Event, min(len(found), q.Count))
	for i := range events {
		events[i] = describe(found[i])
	}
	return events
}

// ToAnnounce returns the events after the mark, which End publishes, or none if nobody listens.
func (t *Tracker) ToAnnounce(mark store.Mark) []store.Event {
	events := t.store.EventsSince(mark)
	if len(events) == 0 || t.store.Len(store.Channels) == 0 || !t.store.Peek(store.Channels, EventsChannel).Exists() {
		return nil
	}
	return events
}

func (t *Tracker) announce(mark store.Mark) {
	events := t.ToAnnounce(mark)
	for i := range events {
		e := describe(&events[i])
		if !utf8.ValidString(e.Name) {
			e.NameHex = hex.EncodeToString([]byte(e.Name)) // JSON cannot carry it
		}
		payload, _ := json.Marshal(e) // strings and integers always encode
		t.store.Publish(store.Channels, EventsChannel, string(payload))
	}
}
