package server

import (
	"errors"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/resp"
)

const (
	noLeaderText = "this node cannot reach a leader with a quorum; the command was not applied"
	busyText     = "the leader is busy with slow commands; the command was not applied"
)

var errOutcomeUnknown = resp.Error("ERR outcome unknown: the cluster did not confirm the command in time; it may or may not have been applied")

func notApplied(err error) bool { return errors.Is(err, cluster.ErrNotApplied) }

// notSentAfter is the error of a request that is held back because an earlier one failed.
func notSentAfter(earlier error) error {
	if notApplied(earlier) {
		return earlier
	}
	return cluster.ErrNotApplied
}

// failure is the reply to a command whose request failed. Clients resend on TRYAGAIN by themselves,
// and they resend the whole pipeline, so it is only for one of which nothing can have taken effect.
func (c *conn) failure(err error, failed call) resp.Value {
	unapplied := notApplied(err)
	if unapplied {
		c.server.stats.refuse(refusedNoLeader)
	} else {
		c.server.stats.refuse(refusedUnknown)
	}
	text := noLeaderText
	if errors.Is(err, cluster.ErrBusy) {
		text = busyText
	}
	switch script := recogniseOldRedisson(failed); {
	case script == oldRenewal:
		return c.stallRenewal(c.server.node.Status().CutOffFor)
	case !unapplied:
		return errOutcomeUnknown
	case script == oldLockScript || c.pipeline.applied:
		return resp.Error("ERR " + text)
	}
	return resp.Error("TRYAGAIN " + text)
}
