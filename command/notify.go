package command

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/store"
)

// eventClasses is the setting notify-keyspace-events. Bit i stands for eventLetters[i].
type eventClasses uint16

const eventLetters = "g$lshzxetdanKEm"

const (
	genericEvents eventClasses = 1 << iota
	stringEvents
	listEvents
	setEvents
	hashEvents
	sortedSetEvents
	expiredEvents
	_ // evictions, streams, modules and arrays: accepted, and they never occur
	_
	_
	_
	newKeyEvents
	keyspaceChannels
	keyeventChannels
	missEvents

	allEvents = newKeyEvents - 1 // the letter A
)

const errEventClass replyError = "ERR CONFIG SET failed (possibly related to argument 'notify-keyspace-events') - " +
	"Invalid event class character. Use 'Ag$lshzxeKEtmdn'."

func parseEventClasses(letters string) (classes eventClasses, err error) {
	for i := range len(letters) {
		switch bit := strings.IndexByte(eventLetters, letters[i]); {
		case letters[i] == 'A':
			classes |= allEvents
		case bit < 0:
			return 0, errEventClass
		default:
			classes |= 1 << bit
		}
	}
	return classes, nil
}

// String gives the letters in the order of CONFIG GET.
func (c eventClasses) String() string {
	var letters []byte
	if c&allEvents == allEvents {
		letters, c = append(letters, 'A'), c&^allEvents
	}
	for bit := range len(eventLetters) {
		if c&(1<<bit) != 0 {
			letters = append(letters, eventLetters[bit])
		}
	}
	return string(letters)
}

// notifier is the executor's state for keyspace notifications.
type notifier struct {
	classes   eventClasses
	announced store.Mark      // expiries before it have been announced
	absent    map[string]bool // the keys of the running command that did not exist before it
}

// notify announces an event on a key of the selected database, after the write that caused it.
func (x *Executor) notify(class eventClasses, event, key string) {
	if x.notifier.classes == 0 {
		return
	}
	if x.notifier.absent[key] && x.store.Peek(x.db, key).Exists() {
		delete(x.notifier.absent, key)
		x.notifyIn(x.db, newKeyEvents, "new", key)
	}
	x.notifyIn(x.db, class, event, key)
}

// notifyRemoval is notify for an event that may have emptied a collection, and so deleted it.
func (x *Executor) notifyRemoval(class eventClasses, event, key string) {
	x.notify(class, event, key)
	if x.notifier.classes != 0 && !x.exists(key) {
		x.notify(genericEvents, "del", key)
	}
}

func (x *Executor) notifyIn(db store.Space, class eventClasses, event, key string) {
	if x.notifier.classes&class != 0 {
		x.announceExpiries()
		x.announce(db, event, key)
	}
}

// maxAnnouncedKeyBytes keeps an expiry, which cannot be refused, and its two messages within one entry.
const maxAnnouncedKeyBytes = maxStepBytes / 4

func (x *Executor) announce(db store.Space, event, key string) {
	if len(key) > maxAnnouncedKeyBytes {
		return
	}
	if x.notifier.classes&keyspaceChannels != 0 {
		x.publish("__keyspace@"+strconv.Itoa(int(db))+"__:"+key, event)
	}
	if x.notifier.classes&keyeventChannels != 0 {
		x.publish("__keyevent@"+strconv.Itoa(int(db))+"__:"+event, key)
	}
}

// announceExpiries finds in the changes the keys that the store has expired, on access or in a sweep.
func (x *Executor) announceExpiries() {
	if x.notifier.classes&expiredEvents == 0 {
		return
	}
	for _, c := range x.store.Since(x.notifier.announced) {
		if c.Op == store.OpDelete && c.Cause == store.Expired && c.Space < store.Databases {
			x.announce(c.Space, "expired", c.Key)
		}
	}
	x.notifier.announced = x.store.Mark()
}

// noteAbsentKeys runs before a command. An absent key is a miss for a read, and may become a new key
// for a write.
func (x *Executor) noteAbsentKeys(spec *Spec, args []string) {
	x.notifier.absent = nil
	if !spec.Is(ReadOnly|Write) || spec.Is(NoScript) {
		return
	}
	for _, key := range slices.DeleteFunc(spec.KeysOf(args), x.exists) {
		if spec.Is(ReadOnly) {
			x.notify(missEvents, "keymiss", key)
			continue
		}
		if x.notifier.absent == nil {
			x.notifier.absent = map[string]bool{}
		}
		x.notifier.absent[key] = true
	}
}
