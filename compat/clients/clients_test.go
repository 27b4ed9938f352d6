//go:build clients

// Package clients_test runs lock libraries of other languages against three real nodes.
// The script `run` installs them first.
package clients_test

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

func TestLockLibraries(t *testing.T) {
	cluster := harness.StartCluster(t, 3)
	env := append(os.Environ(), "LEADER_URL=redis://"+cluster.Leader().Addr, "FOLLOWER_URL=redis://"+cluster.Follower().Addr)
	for library, args := range map[string][]string{
		"redis-py":     {".venv/bin/python", "redis_py_test.py"},
		"node-redlock": {"node", "--test", "redlock.test.mjs"},
	} {
		t.Run(library, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Patience)
			defer cancel()
			tests := exec.CommandContext(ctx, args[0], args[1:]...)
			tests.Env = env
			output, err := tests.CombinedOutput()
			require.NoError(t, err, "%s", output)
		})
	}
}
