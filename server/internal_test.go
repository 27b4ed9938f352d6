package server

import (
	"context"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/store"
)

func TestEverySessionRowHasAHandler(t *testing.T) {
	for spec := range everyRow {
		isBareContainer := spec.Subcommands != nil && spec.Arity == -2
		assert.Equal(t, spec.Is(command.Session) && !isBareContainer, handlers[spec.Index] != nil, spec.Name)
	}
}

func TestCommandsThatArrivedDuringAPauseAreNotRun(t *testing.T) {
	t.Parallel()
	s, err := Start(context.Background(), Config{Ephemeral: true, Listen: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer s.Kill() //nolint:errcheck // the test is over
	require.NoError(t, s.WaitReady(t.Context()))
	client, err := net.Dial("tcp", s.Addr())
	require.NoError(t, err)
	defer client.Close()
	require.True(t, await(t.Context(), func() bool { return s.conns.count() == 1 }))

	// A pause leaves the pulse behind. Just after a beat, the next cannot overwrite that unseen.
	beat := s.pause.pulse.Load()
	require.True(t, await(t.Context(), func() bool { return s.pause.pulse.Load() != beat }))
	s.pause.pulse.Add(-int64(2 * cluster.HoldTime))
	_, _ = io.WriteString(client, "SET stale 1\r\n")
	require.NoError(t, client.SetReadDeadline(time.Now().Add(time.Minute)))
	reply, _ := io.ReadAll(client)
	assert.Empty(t, reply)
	s.node.View(func(data *store.Store) { assert.Zero(t, data.UserKeys()) })
	require.True(t, await(t.Context(), func() bool { return !s.pause.lately() }))
}

func TestTryAgainIsOnlyForAPipelineOfWhichNothingTookEffect(t *testing.T) {
	c := &conn{server: &Server{stats: newStats()}}
	write := call{spec: command.Lookup("set")}
	assert.Equal(t, "TRYAGAIN "+noLeaderText, c.failure(cluster.ErrNotApplied, write).Str)
	assert.Equal(t, "TRYAGAIN "+busyText, c.failure(notSentAfter(cluster.ErrBusy), write).Str)
	assert.Equal(t, errOutcomeUnknown, c.failure(cluster.ErrUnknown, write))
	c.pipeline.applied = true
	assert.Equal(t, "ERR "+noLeaderText, c.failure(notSentAfter(cluster.ErrUnknown), write).Str)
}

func TestAnOldWatchdogIsTiedToACutOffNodeOnlyOnceItCouldHaveLeft(t *testing.T) {
	near, _ := net.Pipe()
	c := &conn{socket: newSocket(near, 0)}
	assert.Equal(t, "ASK 0 "+near.LocalAddr().String(), c.stallRenewal(time.Minute).Str)
	assert.True(t, c.alive())
	c.reply(c.stallRenewal(cluster.HoldTime))
	c.reply(errOutcomeUnknown) // a later command's reply would be taken for the renewal's
	assert.Empty(t, c.out)
	assert.False(t, c.alive())
}
