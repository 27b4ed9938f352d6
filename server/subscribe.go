package server

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

const (
	subscriptionKinds = 3
	// maxSubscriptionBytes bounds one connection's channels and patterns, which every node stores
	// and the memory limit does not refuse.
	maxSubscriptionBytes = 8 << 20
)

// kindPrefix turns "subscribe", "unsubscribe" and "message" into their names for each kind.
var kindPrefix = [subscriptionKinds]string{command.ToChannel: "", command.ToPattern: "p", command.ToShardChannel: "s"}

func init() {
	for i, prefix := range kindPrefix {
		kind := command.SubscriptionKind(i)
		handle(map[string]handler{
			prefix + "subscribe":   func(c *conn, args []string) resp.Value { return c.subscribe(kind, args[1:]) },
			prefix + "unsubscribe": func(c *conn, args []string) resp.Value { return c.unsubscribe(kind, args[1:]) },
		})
	}
}

func (c *conn) inSubscribedMode() bool {
	return c.subscriber != nil && c.profile.Protocol == resp.RESP2 && c.profile.isSubscriber()
}

func (c *conn) subscribe(kind command.SubscriptionKind, names []string) resp.Value {
	if c.subscribedBytes+argumentBytes(names) > maxSubscriptionBytes {
		return resp.Errorf("ERR the names that one connection subscribes to may take %d bytes", maxSubscriptionBytes)
	}
	c.resubscribe(c.planStep(kind, names, true))
	return answered
}

func (c *conn) unsubscribe(kind command.SubscriptionKind, names []string) resp.Value {
	if len(names) == 0 {
		names = c.subscribedTo(kind)
	}
	if len(names) == 0 {
		return acknowledgement(kind, false, resp.Null, c.profile.shownCount(kind))
	}
	c.resubscribe(c.planStep(kind, names, false))
	return answered
}

func (c *conn) unsubscribeFromAll() {
	for kind := range command.SubscriptionKind(subscriptionKinds) {
		if names := c.subscribedTo(kind); len(names) > 0 {
			step := c.planStep(kind, names, false)
			step.acks = nil
			c.resubscribe(step)
		}
	}
}

func (c *conn) subscribedTo(kind command.SubscriptionKind) []string {
	if c.subscriber == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(c.subscriber.wanted[kind]))
}

// shownCount is the number that an acknowledgement carries: shard channels are counted apart.
func (p profile) shownCount(kind command.SubscriptionKind) int {
	if kind == command.ToShardChannel {
		return p.subscriptions[kind]
	}
	return p.subscriptions[command.ToChannel] + p.subscriptions[command.ToPattern]
}

func acknowledgement(kind command.SubscriptionKind, joins bool, name resp.Value, count int) resp.Value {
	verb := "unsubscribe"
	if joins {
		verb = "subscribe"
	}
	return resp.Push(resp.Bulk(kindPrefix[kind]+verb), name, resp.Int(count))
}

// planStep notes what the client now wants, and works out the changes and acknowledgements.
func (c *conn) planStep(kind command.SubscriptionKind, names []string, joins bool) *step {
	if c.subscriber == nil {
		c.subscriber = c.server.hub.add(c)
	}
	wanted, after := c.subscriber.wanted[kind], c.profile
	s := &step{kind: kind, joins: joins, awaited: map[string]struct{}{}}
	for i, name := range names {
		if _, has := wanted[name]; has != joins {
			s.awaited[name] = struct{}{}
			if joins {
				wanted[strings.Clone(name)] = struct{}{}
				c.subscribedBytes += argumentBytes(names[i : i+1])
			} else {
				delete(wanted, name)
				c.subscribedBytes -= argumentBytes(names[i : i+1])
			}
		}
		after.subscriptions[kind] = len(wanted)
		s.acks = acknowledgement(kind, joins, resp.Bulk(name), after.shownCount(kind)).Append(s.acks, after.Protocol)
	}
	c.update(func(p *profile) { p.subscriptions = after.subscriptions })
	return s
}

// resubscribe replicates a step and waits until this node has seen it commit. Clients do not retry
// a failed SUBSCRIBE, so it is sent until it is through or the connection closes. Setting or
// deleting a field twice changes nothing, so an unknown outcome does no harm.
func (c *conn) resubscribe(s *step) {
	build := command.UnsubscribeRequest
	if s.joins {
		build = command.SubscribeRequest
	}
	request := build(c.profile.Client, s.kind, slices.Collect(maps.Keys(s.awaited))...)
	c.flush()
	c.server.hub.begin(c.subscriber, s)
	for sent := false; !s.done.Load() && c.alive(); {
		if sent {
			c.wait(time.Time{})
			continue
		}
		encoded, err := c.caller.Do(request)
		if err != nil {
			c.finished = c.server.shedding()
			c.wait(time.Now().Add(retryPause))
			continue
		}
		if _, err := command.DecodeNodeReply(encoded); err != nil {
			c.hangUpWith(resp.Error(err.Error()))
		}
		sent = true
	}
	c.out = c.subscriber.takeMessages(c.out)
}

// dropSubscriptions ends a closed connection's subscriptions, so that PUBLISH stops counting it.
// What it cannot do at once it leaves to the node's upkeep.
func (c *conn) dropSubscriptions() {
	if c.subscriber == nil {
		return
	}
	for kind, names := range c.server.hub.remove(c.subscriber) {
		if len(names) == 0 {
			continue
		}
		request := command.UnsubscribeRequest(c.profile.Client, command.SubscriptionKind(kind), names...)
		if c.server.killed.Err() != nil || !c.server.node.Status().Ready || !succeeds(c.caller, request) {
			c.server.hub.noteOrphans()
			return
		}
	}
}
