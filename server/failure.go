package server

import (
	"errors"
	"fmt"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/resp"
)

const noLeaderText = "this node cannot reach a leader with a quorum; the command was not applied"

var (
	errNotSent = fmt.Errorf("an earlier command of the pipeline failed: %w", cluster.ErrNotApplied)

	errTryAgain       = resp.Error("TRYAGAIN " + noLeaderText)
	errNotAppliedOnly = resp.Error("ERR " + noLeaderText)
	errOutcomeUnknown = resp.Error("ERR outcome unknown: the cluster did not confirm the command in time; it may or may not have been applied")
)

func notApplied(err error) bool { return errors.Is(err, cluster.ErrNotApplied) }

// failure is the reply to a command whose request failed. Clients resend on TRYAGAIN by themselves,
// and they resend the whole pipeline, so it is only for one of which nothing can have taken effect.
func (c *conn) failure(err error, failed call) resp.Value {
	unapplied := notApplied(err)
	if unapplied {
		c.server.stats.refuse(refusedNoLeader)
	} else {
		c.server.stats.refuse(refusedUnknown)
	}
	switch script := recogniseOldRedisson(failed); {
	case script == oldRenewal:
		return c.stallRenewal(c.server.node.Status().CutOffFor)
	case !unapplied:
		return errOutcomeUnknown
	case script == oldLockScript || c.pipeline.applied:
		return errNotAppliedOnly
	}
	return errTryAgain
}
