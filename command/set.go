package command

import (
	"math/rand/v2"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// SUNION and its kin are in combine.go, SRANDMEMBER in random.go and SSCAN in scan.go.
func init() {
	register("set",
		row("sadd", -3, Write|DenyOOM|Fast, oneKey, sadd),
		row("srem", -3, Write|Fast, oneKey, srem),
		row("smove", 4, Write|Fast, twoKeys, smove),
		row("spop", -2, Write|Fast, oneKey, spop),
		row("scard", 2, ReadOnly|Fast, oneKey, length(store.Set)),
		row("sismember", 3, ReadOnly|Fast, oneKey, sismember),
		row("smismember", -3, ReadOnly|Fast, oneKey, smismember),
		row("smembers", 2, ReadOnly, oneKey, smembers),
	)
}

func sadd(x *Executor, args []string) (resp.Value, error) {
	if _, err := x.lookup(args[1], store.Set); err != nil {
		return resp.Null, err
	}
	return resp.Int(x.addMembers(args[1], args[2:])), nil
}

func (x *Executor) addMembers(key string, members []string) (added int) {
	added = countIf(members, func(member string) bool { return x.store.AddMember(x.db, key, member) })
	if added > 0 {
		x.notify(setEvents, "sadd", key)
	}
	return added
}

func srem(x *Executor, args []string) (resp.Value, error) {
	return x.removeEach(args, store.Set, (*store.Store).RemoveMember, setEvents, "srem")
}

func smove(x *Executor, args []string) (resp.Value, error) {
	source, destination, member := args[1], args[2], args[3]
	v, err := x.lookup(source, store.Set)
	if !v.Exists() {
		return resp.Int(0), err
	}
	present := v.Has(member)
	if _, err := x.lookup(destination, store.Set); err != nil || !present || source == destination {
		return resp.Flag(present), err
	}
	x.store.RemoveMember(x.db, source, member)
	x.notifyRemoval(setEvents, "srem", source)
	x.addMembers(destination, args[3:])
	return resp.Int(1), nil
}

func spop(x *Executor, args []string) (resp.Value, error) {
	count, err := parseOptionalCount(args)
	if err != nil {
		return resp.Null, err
	}
	v, err := x.lookup(args[1], store.Set)
	if err != nil {
		return resp.Null, err
	}
	var popped []resp.Value
	if count >= v.Len() {
		popped = memberReplies(v)
		x.store.Delete(x.db, args[1], store.Emptied)
	} else {
		if err := x.spend(count * (workPerProbe + workPerChange)); err != nil {
			return resp.Null, err
		}
		for range count {
			v := x.store.Lookup(x.db, args[1])
			member, _ := v.FieldAt(rand.IntN(v.Len()))
			x.store.RemoveMember(x.db, args[1], member)
			popped = append(popped, resp.Bulk(member))
		}
	}
	if len(popped) > 0 {
		x.notifyRemoval(setEvents, "spop", args[1])
	}
	if len(args) == 2 {
		return firstOrNull(popped), nil
	}
	return resp.Set(popped...), nil
}

func sismember(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.Set)
	return resp.Flag(v.Has(args[2])), err
}

func smismember(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.Set)
	return replyEach(args[2:], func(member string) resp.Value { return resp.Flag(v.Has(member)) }), err
}

func smembers(x *Executor, args []string) (resp.Value, error) {
	v, err := x.lookup(args[1], store.Set)
	return resp.Set(memberReplies(v)...), err
}
