package cluster

import (
	"context"
	"io"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// raftLogger passes the Raft libraries' lines on at debug level. The node logs what an operator
// needs in its own words.
func raftLogger(to *slog.Logger) hclog.Logger {
	if !to.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Debug})
	logger.RegisterSink(slogSink{to})
	return logger
}

type slogSink struct{ to *slog.Logger }

func (s slogSink) Accept(_ string, _ hclog.Level, message string, args ...any) {
	s.to.Debug("raft: "+message, args...)
}
