package locks

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/lockserver/lockserver/store"
)

const (
	// lossesPerSecond bounds the log lines about grants that ended without a release.
	lossesPerSecond = 10
	// replayMargin allows for the leader's wall clock running behind this node's.
	replayMargin = 5 * time.Second
)

// Losses carries abnormal ends from the store to the log, so that a log that blocks
// holds up no command.
type Losses struct {
	queue   chan store.Event
	skipped atomic.Int64
	fromMs  int64
}

// Losses returns the tracker's one queue of losses.
func (t *Tracker) Losses() *Losses { return &t.losses }

// IgnoreBefore drops the losses from before a node's start, which it meets again as it
// replays its log. Call it before the store is in use.
func (l *Losses) IgnoreBefore(start time.Time) { l.fromMs = start.Add(-replayMargin).UnixMilli() }

func (l *Losses) add(e *store.Event) {
	if e.At.WallMs() < l.fromMs {
		return
	}
	select {
	case l.queue <- *e:
	default:
		l.skipped.Add(1)
	}
}

// Log writes a line for each loss until ctx ends, and one a second that counts those
// beyond the limit. It needs no lock.
func (l *Losses) Log(ctx context.Context, log *slog.Logger) {
	second := time.NewTicker(time.Second)
	defer second.Stop()
	for allowed := lossesPerSecond; ; {
		select {
		case <-ctx.Done():
			return
		case <-second.C:
			allowed = lossesPerSecond
			if count := l.skipped.Swap(0); count > 0 {
				log.Warn("more locks were lost than the log shows; see LOCK HISTORY", "count", count)
			}
		case loss := <-l.queue:
			if allowed--; allowed < 0 {
				l.skipped.Add(1)
				continue
			}
			e := describe(&loss)
			log.Warn("lock lost", "cause", e.Cause, "name", e.Name, "database", e.Database, "kind", e.Kind,
				"holder", e.Holder, "client_addr", e.ClientAddr, "client_name", e.ClientName,
				"token", e.Token, "held_ms", e.HeldMs, "renewed_ms_ago", e.RenewedMs)
		}
	}
}
