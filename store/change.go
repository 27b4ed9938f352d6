package store

// Op says what a Change does. The numbers are part of the log format.
type Op uint8

// The operations, each with the fields that it uses besides Space and Key.
const (
	OpDelete          Op = iota + 1 // Cause
	OpSetDeadline                   // Number and Count: see Change.deadline
	OpRename                        // to the key Field in the space Number
	OpCopy                          // to the key Field in the space Number
	OpFlush                         // no key; Count spaces, starting at Space
	OpSwap                          // no key; with the space Number
	OpSetString                     // Value; Number and Count: see Change.deadline
	OpSetRange                      // Value, written at the offset Number
	OpSetField                      // Field, Value
	OpDeleteField                   // Field
	OpAddMember                     // Field
	OpRemoveMember                  // Field
	OpListInsert                    // Value, which gets the index Number
	OpListSet                       // Value, at the index Number
	OpListRemoveRange               // Count elements from the index Number
	OpListRemoveValue               // Count elements equal to Value, from the tail if negative
	OpSetScore                      // Field; Number holds the score's IEEE 754 bits
	OpRemoveScore                   // Field
	OpRemoveRanks                   // Count members from the rank Number
	OpPublish                       // Key is the channel, Value the payload
	OpAdvanceRevision               // no key; by Number
	OpLabel                         // Count is the Label
	OpGrant                         // to Field; Value is the client, Count the Label, Number the wait in ms
	OpEnd                           // of Field's grant; Cause
)

// Cause says why a key or a grant went. The numbers are part of the log format.
type Cause uint8

// The causes.
const (
	NoCause  Cause = iota
	Deleted        // a command removed it
	Emptied        // a collection lost its last element
	Expired        // the lease clock passed its deadline
	Broken         // an operator broke the lock
	Released       // its holder gave it up
	Replaced       // a command wrote another value over it
	Mistaken       // it was no lock after all, so the journal omits its end
)

// Change is one write: the unit of the log.
type Change struct {
	Op                Op
	Space             Space
	Cause             Cause
	Key, Field, Value string
	Number, Count     int64
	At                Time // when the leader made it
}

// What Count means in a change that carries a deadline.
const (
	deadlineNone = iota
	deadlineAfter
	deadlineKept
)

// withDeadline stores a deadline as the distance from now, which is short in the log.
func (c Change) withDeadline(deadline int64, now Time) Change {
	switch deadline {
	case NoDeadline:
		c.Count = deadlineNone
	case KeepDeadline:
		c.Count = deadlineKept
	default:
		c.Count, c.Number = deadlineAfter, deadline-now.LeaseMs
	}
	return c
}

// deadline gives h the deadline that withDeadline stored.
func (c *Change) deadline(h *header) {
	switch c.Count {
	case deadlineNone:
		h.deadline, h.leased = NoDeadline, 0
	case deadlineAfter:
		h.deadline, h.leased = c.At.LeaseMs+c.Number, c.At.LeaseMs
	}
}
