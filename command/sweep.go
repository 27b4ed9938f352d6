package command

import "github.com/lockserver/lockserver/store"

// A sweep's own slice ends at either of these, which are about a millisecond, or at pipelineBytes.
const (
	sweepKeys = 128
	sweepWork = 1 << 14 // in finding its keys, and matching its notifications against patterns
)

// The keys that a sweep owes to the writers of its entry may cost more.
const (
	owedWork  = maxWork / 2
	owedBytes = 6 * pipelineBytes // an expiry with its two messages is several times the write of its key
)

// sweepEvents keeps the messages about a sweep's locks within a step, which would otherwise drop them all.
// An entry holds fewer grants than this while their messages have a subscriber.
const sweepEvents = 4096

// maxSweptBytes bounds an entry's changes once a sweep has joined them. It has room for a usual entry, the owed
// keys and the longest name, and leaves room for the replies in the 64 MiB that the log can hold.
const maxSweptBytes = 2*pipelineBytes + owedBytes + maxStepBytes

// Sweep expires a bounded number of the keys that are due, and reports whether there may be more.
// Any open change may have added a key, so it owes one for each, and expiry keeps up with writers.
func (x *Executor) Sweep(now func() store.Time) (more bool) {
	owed := x.store.OpenChanges()
	x.beginRequest()
	x.beginStep(now)
	within := func(work, bytes int) bool {
		return x.work < work && x.store.BytesSince(x.stepStart) < bytes && len(x.locks.ToAnnounce(x.stepStart)) < sweepEvents
	}
	more = true
	for i := 0; more && (i < owed && within(owedWork, owedBytes) || i < owed+sweepKeys && within(sweepWork, pipelineBytes)); i++ {
		more = x.store.ExpireDue(1) == 1
		x.work += x.store.TakeCopied()
		x.announceExpiries()
	}
	x.endStep()
	if x.store.OpenBytes() > maxSweptBytes {
		x.rollback(x.stepStart)
		return true
	}
	return more
}
