package command

import (
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// SUBSCRIBE and its kin are session commands, which reach the store through node requests.
func init() {
	register("pubsub",
		row("publish", 3, PubSub|Fast|replicates, noKeys, publish),
		row("spublish", 3, PubSub|Fast|replicates, oneKey, spublish),
		container("pubsub"),
		row("pubsub|channels", -2, PubSub, noKeys, activeChannels(store.Channels)),
		row("pubsub|shardchannels", -2, PubSub, noKeys, activeChannels(store.ShardChannels)),
		row("pubsub|numsub", -2, PubSub, noKeys, subscriberCounts(store.Channels)),
		row("pubsub|shardnumsub", -2, PubSub, noKeys, subscriberCounts(store.ShardChannels)),
		row("pubsub|numpat", 2, PubSub, noKeys, patternCount),
		row("pubsub|help", 2, 0, noKeys, help("pubsub")),
	)
}

func publish(x *Executor, args []string) (resp.Value, error) {
	return resp.Int(x.publish(args[1], args[2])), nil
}

// publish records a message, if anyone in the cluster listens, and counts its deliveries.
func (x *Executor) publish(channel, payload string) (receivers int) {
	receivers = x.store.Peek(store.Channels, channel).Len()
	if x.store.Len(store.Patterns) > 0 {
		receivers += x.patternReceivers(channel)
	}
	if receivers > 0 {
		x.store.Publish(store.Channels, channel, payload)
	}
	return receivers
}

// patternReceivers assumes a receiver once the step has done too much work. A command is then undone
// anyway, and a sweep must not lose its message.
func (x *Executor) patternReceivers(channel string) (receivers int) {
	for pattern, subscribers := range x.store.Keys(store.Patterns) {
		matched, steps := matchCounted(pattern, channel)
		if x.spend(1+steps/bytesPerWork) != nil {
			return receivers + 1
		}
		if matched {
			receivers += subscribers.Len()
		}
	}
	return receivers
}

func spublish(x *Executor, args []string) (resp.Value, error) {
	receivers := x.store.Peek(store.ShardChannels, args[1]).Len()
	if receivers > 0 {
		x.store.Publish(store.ShardChannels, args[1], args[2])
	}
	return resp.Int(receivers), nil
}

func activeChannels(space store.Space) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		switch len(args) {
		case 2:
			return x.matchingKeys(space, "*"), nil
		case 3:
			return x.matchingKeys(space, args[2]), nil
		default:
			return resp.Null, replyErrorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try PUBSUB HELP.", args[1])
		}
	}
}

func subscriberCounts(space store.Space) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		var counts []resp.Value
		for _, channel := range args[2:] {
			counts = append(counts, resp.Bulk(channel), resp.Int(x.store.Peek(space, channel).Len()))
		}
		return resp.Array(counts...), nil
	}
}

func patternCount(x *Executor, _ []string) (resp.Value, error) {
	return resp.Int(x.store.Len(store.Patterns)), nil
}
