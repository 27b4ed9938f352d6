package command

import (
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// nodeCommands are what node_request.go asks for. They are not in the table, so no client can name
// them, and neither the memory limit nor a quarantine holds them up. Each replies with a status.
var nodeCommands = map[string]*Spec{}

func init() {
	for _, spec := range []Spec{
		row("subscribe", -2, 0, noKeys, subscribe),
		row("unsubscribe", -2, 0, noKeys, unsubscribe),
		row("drop-connection", 2, 0, noKeys, dropConnection),
		row("drop-subscribers", 3, 0, noKeys, dropSubscribers),
		row("set-node", 4, 0, noKeys, setNode),
		row("remove-node", 2, 0, noKeys, removeNode),
		row("set-master", 3, 0, noKeys, setMaster),
		row("set-notifications", 2, 0, noKeys, setNotifications),
		row("get-setting", 2, 0, noKeys, getSetting),
	} {
		nodeCommands[spec.Name] = &spec
	}
}

func (x *Executor) runNodeRequest(d *decoder[string], now func() store.Time) []byte {
	if !x.nextCommand(d) {
		return x.refuse(errMalformedRequest)
	}
	spec := nodeCommands[x.args[0]]
	if spec == nil || !spec.accepts(len(x.args)) {
		return x.refuse(errMalformedRequest)
	}
	x.beginStep(now)
	reply, err := x.dispatch(spec, x.args)
	if err != nil {
		return x.refuse(err)
	}
	x.appendReply(reply)
	x.endStep()
	return x.reply(Ran, 0)
}

// Space returns where subscriptions of this kind are kept: a hash for each channel or pattern, with
// a field for each subscriber.
func (k SubscriptionKind) Space() store.Space { return subscriptionSpaces[k] }

var subscriptionSpaces = [...]store.Space{ToChannel: store.Channels, ToPattern: store.Patterns, ToShardChannel: store.ShardChannels}

func parseSubscriptionSpace(arg string) (store.Space, error) {
	kind, ok := toInt(arg)
	if !ok || kind < 0 || kind >= int64(len(subscriptionSpaces)) {
		return 0, errMalformedRequest
	}
	return subscriptionSpaces[kind], nil
}

func subscribe(x *Executor, args []string) (resp.Value, error) {
	space, err := parseSubscriptionSpace(args[1])
	if err != nil {
		return resp.Null, err
	}
	subscriber := x.client.ID.String()
	for _, name := range args[2:] {
		if !x.store.Lookup(space, name).Has(subscriber) {
			x.store.SetField(space, name, subscriber, "")
		}
	}
	x.wakeSubscribers(space, args[2:])
	return resp.OK, nil
}

func unsubscribe(x *Executor, args []string) (resp.Value, error) {
	space, err := parseSubscriptionSpace(args[1])
	if err != nil {
		return resp.Null, err
	}
	subscriber := x.client.ID.String()
	for _, name := range args[2:] {
		x.store.DeleteField(space, name, subscriber)
	}
	return resp.OK, nil
}

func dropConnection(x *Executor, args []string) (resp.Value, error) {
	x.dropSubscriptions(func(subscriber string) bool { return subscriber == args[1] })
	return resp.OK, nil
}

func dropSubscribers(x *Executor, args []string) (resp.Value, error) {
	keepBoot, err := strconv.ParseUint(args[2], 10, 64)
	if err != nil {
		return resp.Null, errMalformedRequest
	}
	x.dropNodeSubscriptions(args[1], keepBoot)
	return resp.OK, nil
}

func (x *Executor) dropNodeSubscriptions(node string, keepBoot uint64) {
	x.dropSubscriptions(func(subscriber string) bool {
		id, _ := ParseConnectionID(subscriber)
		return id.Node == node && (keepBoot == 0 || id.Boot != keepBoot)
	})
}

// dropSubscriptions stops short of what one entry can hold. What it leaves only inflates counts,
// until the request is sent again.
func (x *Executor) dropSubscriptions(doomed func(subscriber string) bool) {
	for _, space := range subscriptionSpaces {
		var subscriptions [][2]string
		for name, v := range x.store.Keys(space) {
			for subscriber := range v.Members() {
				if doomed(subscriber) {
					subscriptions = append(subscriptions, [2]string{name, subscriber})
				}
			}
		}
		for _, s := range subscriptions {
			if x.store.BytesSince(x.stepStart) > maxStepBytes/4 {
				return
			}
			x.store.DeleteField(space, s[0], s[1])
		}
	}
}

// A node's record is a string under its id: the address, a space and the version.
func setNode(x *Executor, args []string) (resp.Value, error) {
	x.setIfChanged(store.Nodes, args[1], args[2]+" "+args[3])
	return resp.OK, nil
}

// Nodes returns the records of all nodes, in no particular order. It only reads.
func Nodes(s *store.Store) []NodeRecord {
	var records []NodeRecord
	for id, v := range s.Keys(store.Nodes) {
		records = append(records, nodeRecord(id, v))
	}
	return records
}

func nodeRecord(id string, v store.Value) NodeRecord {
	addr, version, _ := strings.Cut(v.Text(), " ")
	return NodeRecord{ID: id, Addr: addr, Version: version}
}

func removeNode(x *Executor, args []string) (resp.Value, error) {
	x.store.Delete(store.Nodes, args[1], store.Deleted)
	x.dropNodeSubscriptions(args[1], 0)
	return resp.OK, nil
}

// formerMasterMs is long enough for three of Redisson's looks at a cluster.
const formerMasterMs = 15_000

func setMaster(x *Executor, args []string) (resp.Value, error) {
	if previous := args[1]; Setting(x.store, SettingMaster) == previous {
		x.setIfChanged(store.Settings, SettingMaster, args[2])
		if addr := nodeRecord(previous, x.store.Lookup(store.Nodes, previous)).Addr; addr != "" {
			x.store.SetString(store.Settings, SettingFormerMaster, addr, x.store.Time().LeaseMs+formerMasterMs)
		}
	}
	return resp.Status(Setting(x.store, SettingMaster)), nil
}

func setNotifications(x *Executor, args []string) (resp.Value, error) {
	classes, err := parseEventClasses(args[1])
	if err == nil {
		x.setIfChanged(store.Settings, SettingNotifications, classes.String())
	}
	return resp.OK, err
}

func getSetting(x *Executor, args []string) (resp.Value, error) {
	return resp.Status(Setting(x.store, args[1])), nil
}

// Setting returns a replicated setting, or "" if it is not set. It only reads.
func Setting(s *store.Store, name string) string { return s.Peek(store.Settings, name).Text() }

func (x *Executor) setIfChanged(space store.Space, key, value string) {
	if x.store.Lookup(space, key).Text() != value {
		x.store.SetString(space, key, value, store.NoDeadline)
	}
}
