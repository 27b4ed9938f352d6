package command

import (
	"strings"

	"github.com/lockserver/lockserver/store"
)

// The fixed limits of one step.
const (
	// maxStepBytes bounds changes and, if there are any, the replies with them, as both go into one
	// entry. The log cannot read back an entry over 64 MiB.
	maxStepBytes = 32 << 20
	// maxReplyBytes bounds the replies of a step that only reads.
	maxReplyBytes = 64 << 20
	// maxStringBytes bounds what APPEND and SETRANGE build, so that any string can be written back.
	maxStringBytes = maxStepBytes
	// maxWork bounds a step, since all other clients wait for it. It is about a script's default budget:
	// enough to read a million elements, or to store a quarter of that.
	maxWork = 1 << 22
	// maxBuiltElements bounds a reply whose length an argument sets rather than the data.
	maxBuiltElements = 1 << 18
)

// The unit of work is to visit an element in order: 50 to 100 ns.
const (
	bytesPerWork  = 16 // built or matched
	workPerProbe  = 4  // to find an element by its name or index
	workPerCopy   = 4  // see store.TakeCopied
	workPerChange = 12
)

const (
	errTooLarge   limitError = "ERR the command was undone: its changes and reply pass 32 MiB; work in smaller pieces"
	errReplyLimit limitError = "ERR the reply would pass 64 MiB; read in smaller pieces, with SCAN or a range"
	errTooMuch    limitError = "ERR the command was undone: it takes too much work; work in smaller pieces"
	errOOM        limitError = "OOM command not allowed when used memory > 'maxmemory'."

	errTooManyElements replyError = "ERR the reply would pass 262144 elements; ask for fewer"
)

// spend counts work. A handler calls it before work that its arguments can multiply.
func (x *Executor) spend(work int) error {
	if x.work += work; x.work > maxWork {
		return errTooMuch
	}
	return nil
}

// workFor is the work of hashing or comparing a text.
func workFor(text string) int { return 1 + len(text)/(4*bytesPerWork) }

// workToProbe is the work of finding a member by its name.
func workToProbe(member string) int { return workPerProbe - 1 + workFor(member) }

// matches is Match, with its work counted. Past the limit it does none, and the step fails.
func (x *Executor) matches(pattern, text string) bool {
	if x.spend(1) != nil {
		return false
	}
	matched, steps := matchCounted(pattern, text)
	x.work += steps / bytesPerWork
	return matched
}

// checkLimits follows each command, with the work that it has not yet spent.
func (x *Executor) checkLimits(work int) error {
	if x.store.BytesSince(x.stepStart) > maxStepBytes {
		return errTooLarge
	}
	return x.spend(work)
}

// checkSize says whether the step has room for one more reply.
func (x *Executor) checkSize(replyBytes int) error {
	replyBytes += len(x.replies) - x.stepReplies
	switch {
	case replyBytes > maxReplyBytes:
		return errReplyLimit
	case x.store.BytesSince(x.requestStart) > 0 && x.store.BytesSince(x.stepStart)+replyBytes > maxStepBytes:
		return errTooLarge
	default:
		return nil
	}
}

// Redisson's unlock scripts leave a short-lived key with this prefix, to make a resend harmless.
const unlockLatchPrefix = "redisson_unlock_latch"

// latchReserveBytes is how far those keys may go past the memory limit and the script cache, which
// may fill beyond it. They are deleted one round trip later, so this is room for some 100,000 unlocks.
const latchReserveBytes = 32 << 20

// checkMemory refuses a command that has grown the store past the limit. Judging by the outcome
// lets through what renews or releases a lock, which only overwrites, counts and deletes.
func (x *Executor) checkMemory(spec *Spec, args []string, before int64) error {
	after := x.store.MemoryBytes()
	switch {
	case after <= x.config.MaxMemoryBytes || after <= before:
		return nil
	case x.script.running && spec.Name == "set" && x.isUnlockLatch(args[1]) &&
		after-x.config.MaxMemoryBytes <= x.config.ScriptCacheBytes+latchReserveBytes:
		return nil
	default:
		return errOOM
	}
}

// countsOn reports whether the command would change a number that exists.
func (x *Executor) countsOn(spec *Spec, args []string) bool {
	if !spec.Is(counter) {
		return false
	}
	v := x.store.Lookup(x.db, args[1])
	return v.Exists() && (spec.Name != "hincrby" || v.Has(args[2]))
}

func (x *Executor) isUnlockLatch(key string) bool {
	v := x.store.Lookup(x.db, key)
	return strings.HasPrefix(key, unlockLatchPrefix) && v.Deadline() != store.NoDeadline && v.Len() <= maxIntBytes
}
