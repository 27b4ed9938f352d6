package server

import (
	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/store"
)

// observer turns committed changes into messages and wake-ups. It runs under the FSM's lock.
type observer struct{ *Server }

func (o observer) Committed(changes []store.Change) {
	someoneWaits := o.waiters.count.Load() > 0
	for i := range changes {
		switch change := &changes[i]; {
		case change.Space >= store.Databases:
			o.systemChanged(change)
		case someoneWaits:
			o.dataChanged(change)
		}
	}
}

func (o observer) Skipped() {
	o.hub.skipped()
	o.waiters.anyKeyFilled()
	signal(o.topologyChanged)
}

func (o observer) dataChanged(change *store.Change) {
	switch change.Op {
	case store.OpListInsert, store.OpSetScore:
		o.waiters.keyFilled(queueKey{int(change.Space), change.Key, change.Op == store.OpSetScore})
	case store.OpRename, store.OpCopy:
		o.waiters.keyFilled(queueKey{int(change.Number), change.Field, false})
		o.waiters.keyFilled(queueKey{int(change.Number), change.Field, true})
	case store.OpSwap:
		o.waiters.anyKeyFilled()
	default:
	}
}

func (o observer) systemChanged(change *store.Change) {
	if change.Space == store.Settings || change.Space == store.Nodes {
		signal(o.topologyChanged)
	}
	for kind := range command.SubscriptionKind(subscriptionKinds) {
		if change.Space != kind.Space() {
			continue
		}
		switch change.Op {
		case store.OpPublish:
			o.hub.publish(kind, change.Key, change.Value)
		case store.OpSetField, store.OpDeleteField:
			if id, ok := command.ParseConnectionID(change.Field); ok && id == o.connectionID(id.Number) {
				o.hub.changed(id.Number, kind, change.Key, change.Op == store.OpSetField)
			}
		default:
		}
	}
}
