package server

import (
	"context"
	"slices"
	"time"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/store"
)

const (
	// The leader takes a node for down after downTime of silence, of having no stream or of lagging
	// by more than maxServingLag entries; after deadTime with neither stream nor answers; and at once
	// if its process is gone.
	// A needless change of master makes clients drop their commands in flight, hence the patience.
	downTime      = 1500 * time.Millisecond
	deadTime      = 500 * time.Millisecond
	maxServingLag = 4096
	// goneSilence is when PUBLISH stops counting a silent node's subscribers. It has closed them.
	goneSilence = 2 * cluster.HoldTime
)

// keeper maintains what the replicated state says about nodes: their records, the master and their
// subscriptions. Each round compares that state with the facts and sends what is missing, so a
// request that fails or is lost needs no handling of its own.
type keeper struct {
	*Server
	caller     *cluster.Caller
	introduced bool // the subscriptions of earlier boots are dropped

	// While this node leads:
	swept   map[string]bool      // nodes whose subscriptions were dropped in their present silence
	lastFit map[string]time.Time // when each follower was last able to serve
}

func (s *Server) upkeep(ctx context.Context) {
	k := &keeper{Server: s, caller: s.node.NewCaller(), swept: map[string]bool{}, lastFit: map[string]time.Time{}}
	for s.node.WaitReady(ctx) == nil {
		k.keepOwnRecord()
		k.keepOwnSubscriptions()
		if followers := s.node.Followers(); followers != nil {
			k.keepOthers(followers)
		} else {
			clear(k.swept)
			clear(k.lastFit)
		}
		if t := s.topology(); k.introduced && t.serves(s.self.ID) && t.serves(t.masterID) {
			s.registered.Store(true)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.topologyChanged:
		case <-time.After(cluster.UntilTick()):
		}
	}
}

func succeeds(caller *cluster.Caller, request string) bool {
	encoded, err := caller.Do(request)
	if err == nil {
		_, err = command.DecodeNodeReply(encoded)
	}
	return err == nil
}

func (k *keeper) send(request string) bool { return succeeds(k.caller, request) }

func (k *keeper) keepOwnRecord() {
	k.introduced = k.introduced || k.send(command.DropSubscribersRequest(k.self.ID, k.boot))
	switch t := k.topology(); {
	case k.reached(withdrawn):
		k.unlist(t, k.self.ID)
	case t.record(k.self.ID) != k.self:
		k.send(command.SetNodeRequest(k.self))
	}
}

// unlist stops discovery from naming a node. A master is replaced first.
func (k *keeper) unlist(t topology, id string) {
	if record := t.record(id); record.Addr != "" && (t.masterID != id || k.replaceMaster(t)) {
		record.Addr = ""
		k.send(command.SetNodeRequest(record))
	}
}

// replaceMaster prefers the leader, whose clients need no forwarding.
func (k *keeper) replaceMaster(t topology) bool {
	candidates := t.replicas()
	if len(candidates) == 0 {
		return false
	}
	leader := k.node.Status().LeaderID
	next := candidates[max(0, slices.IndexFunc(candidates, func(n command.NodeRecord) bool { return n.ID == leader }))]
	if !k.send(command.SetMasterRequest(t.masterID, next.ID)) {
		return false
	}
	k.log.Info("chose the master that discovery names", "master", next.ID, "previous", t.masterID)
	return true
}

// keepOwnSubscriptions drops those that closed connections could not take back themselves.
func (k *keeper) keepOwnSubscriptions() {
	if !k.hub.orphans.Swap(false) {
		return
	}
	subscribed := map[command.ConnectionID]bool{}
	k.node.View(func(data *store.Store) {
		for kind := range command.SubscriptionKind(subscriptionKinds) {
			for _, subscribers := range data.Keys(kind.Space()) {
				for field := range subscribers.Members() {
					if id, ok := command.ParseConnectionID(field); ok && id == k.connectionID(id.Number) {
						subscribed[id] = true
					}
				}
			}
		}
	})
	for id := range subscribed {
		if !k.hub.has(id.Number) && !k.send(command.DropConnectionRequest(id)) {
			k.hub.noteOrphans()
			return
		}
	}
}

func (k *keeper) isDown(f cluster.Follower) bool {
	if _, known := k.lastFit[f.ID]; !known || f.Connected && f.Lag <= maxServingLag {
		k.lastFit[f.ID] = time.Now()
	}
	return max(f.SilentFor, time.Since(k.lastFit[f.ID])) > downTime || !f.Connected && (f.Refusing || f.SilentFor > deadTime)
}

// keepOthers is the leader's part.
func (k *keeper) keepOthers(followers []cluster.Follower) {
	for _, f := range followers {
		if k.isDown(f) {
			k.unlist(k.topology(), f.ID)
		}
		k.swept[f.ID] = f.SilentFor > goneSilence && (k.swept[f.ID] || k.send(command.DropSubscribersRequest(f.ID, 0)))
	}
	t := k.topology()
	if followers = k.node.Followers(); followers == nil { // read after t, so that a new member is among them
		return
	}
	for _, n := range t.records {
		isMember := n.ID == k.self.ID || slices.ContainsFunc(followers, func(f cluster.Follower) bool { return f.ID == n.ID })
		if !isMember && (t.masterID != n.ID || k.replaceMaster(t)) {
			k.send(command.RemoveNodeRequest(n.ID))
			delete(k.swept, n.ID)
		}
	}
	if t = k.topology(); !t.serves(t.masterID) {
		k.replaceMaster(t)
	}
}
