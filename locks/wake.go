package locks

import (
	"slices"
	"strings"

	"github.com/lockserver/lockserver/store"
)

// WakeIfFree publishes on a channel that has just gained a subscriber, if it is one
// of Redisson's and what it waits for is to be had already. Redisson's waiters do not
// try again after they resubscribe, so one that missed the release while it was cut
// off would otherwise wait out the lease, or for ever. A needless message costs each
// waiter one attempt. The space of the channel is Channels or ShardChannels.
func WakeIfFree(s *store.Store, database, channels store.Space, channel string) {
	if message := wakeMessage(s, database, channel); message != "" {
		s.Publish(channels, channel, message)
	}
}

func wakeMessage(s *store.Store, space store.Space, channel string) string {
	exists := func(name string) bool { return s.Peek(space, name).Exists() }
	if rest, ok := strings.CutPrefix(channel, lockChannel); ok {
		if names := slices.Concat(untagged(rest), untagged(withoutWaiter(rest))); len(names) > 0 && !slices.ContainsFunc(names, exists) {
			return wakeOne
		}
	}
	if rest, ok := strings.CutPrefix(channel, readWriteChannel); ok {
		// Readers may enter beside other readers.
		excludes := func(name string) bool {
			mode, _ := s.Peek(space, name).Field(modeField)
			return exists(name) && mode != "read"
		}
		if names := untagged(rest); len(names) > 0 && !slices.ContainsFunc(names, excludes) {
			return wakeAll
		}
	}
	if rest, ok := strings.CutPrefix(channel, semaphoreChannel); ok {
		for _, name := range untagged(rest) {
			// The message is the number of waiters to wake.
			text := s.Peek(space, name).Text()
			if permits, _ := integer(text); permits > 0 {
				return text
			}
		}
	}
	if rest, ok := strings.CutPrefix(channel, latchChannel); ok {
		if name, ok := unbraced(rest); ok && !exists(name) {
			return latchOpen
		}
	}
	return ""
}

// withoutWaiter cuts the ":client:thread" off a fair lock's channel, or returns "".
func withoutWaiter(channel string) string {
	rest, _ := cutThread(channel)
	return rest[:max(0, strings.LastIndexByte(rest, ':'))]
}

// wakeWaiters tells the waiters of a lock that it has been freed, as its unlock would have.
func wakeWaiters(s *store.Store, space store.Space, name string, kind Kind) {
	if kind == ReadWrite {
		publish(s, kind.channel(name), wakeAll)
		return
	}
	publish(s, kind.channel(name), wakeOne)
	for index, waiter := range queueOf(s, space, name).Elements(0, false) {
		// The first that still listens clears away any dead ones before it.
		if publish(s, kind.channel(name)+":"+waiter, wakeOne) || index == maxListed {
			return
		}
	}
}

// publish sends a message if the channel has a subscriber of its own; patterns do not count.
func publish(s *store.Store, channel, message string) (heard bool) {
	for _, space := range channelSpaces {
		if s.Peek(space, channel).Exists() {
			s.Publish(space, channel, message)
			heard = true
		}
	}
	return heard
}
