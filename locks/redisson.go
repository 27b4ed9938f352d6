package locks

import (
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/store"
)

// How Redisson names the keys and channels that go with an object.
const (
	lockChannel      = "redisson_lock__channel:" // a fair lock's waiter appends ":" and its id
	readWriteChannel = "redisson_rwlock:"
	semaphoreChannel = "redisson_sc:"
	latchChannel     = "redisson_countdownlatch__channel__"
	queuePrefix      = "redisson_lock_queue:"
	tokenPrefix      = "redisson_lock_token:"

	// internalPrefix starts the keys that Redisson keeps for itself. Some are made by
	// SETNX and left to expire, such as the one that spaces out a map cache's evictions.
	internalPrefix = "redisson_"

	modeField   = "mode" // of a read-write lock: "read" or "write"
	writeSuffix = ":write"
)

// What Redisson's waiters listen for.
const (
	wakeOne   = "0"
	wakeAll   = "1"
	latchOpen = "0"
)

// tagged is a name as it appears inside those of its companions.
func tagged(name string) string {
	if strings.Contains(name, "{") {
		return name
	}
	return "{" + name + "}"
}

// untagged returns the names that tagged turns into text. "{a}" has two.
func untagged(text string) []string {
	if !strings.Contains(text, "{") {
		return nil
	}
	if inner, ok := unbraced(text); ok && !strings.Contains(inner, "{") {
		return []string{inner, text}
	}
	return []string{text}
}

func unbraced(text string) (inner string, ok bool) {
	inner, opens := strings.CutPrefix(text, "{")
	inner, closes := strings.CutSuffix(inner, "}")
	return inner, opens && closes
}

// channel returns the channel on which a lock's waiters listen; for a fair lock, its start.
func (k Kind) channel(name string) string {
	switch k {
	case ReadWrite:
		return readWriteChannel + tagged(name)
	case Semaphore:
		return semaphoreChannel + tagged(name)
	case Latch:
		return latchChannel + "{" + name + "}"
	default:
		return lockChannel + tagged(name)
	}
}

// cutThread splits the ":" and thread number off the end of an owner's id.
func cutThread(owner string) (client string, ok bool) {
	client = strings.TrimRight(owner, "0123456789")
	if len(client) == len(owner) {
		return "", false
	}
	return strings.CutSuffix(client, ":")
}

// isOwner reports whether a field looks like a holder's id, "client:thread", and
// whether the client is a UUID, as Redisson's is.
func isOwner(field string) (shaped, exactly bool) {
	const uuidBytes = 36
	client, shaped := cutThread(strings.TrimSuffix(field, writeSuffix))
	return shaped, shaped && len(client) == uuidBytes && client[8] == '-' && client[13] == '-' && client[18] == '-' && client[23] == '-'
}

func isReadWrite(v store.Value) bool {
	mode, _ := v.Field(modeField)
	return mode == "read" || mode == "write"
}

// readerLeaseKey names the key whose deadline is one reader's own lease.
func readerLeaseKey(name, owner string) string {
	return tagged(name) + ":" + owner + ":rwlock_timeout:1"
}

// permitsKey names the sorted set of a semaphore's expirable permits that are out.
func permitsKey(name string) string { return tagged(name) + ":timeout" }

// integer reads a counter. The first test spares most other text the parser's costly error.
func integer(text string) (n int64, ok bool) {
	if digits := strings.TrimPrefix(text, "-"); digits == "" || strings.Trim(digits, "0123456789") != "" {
		return 0, false
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}
