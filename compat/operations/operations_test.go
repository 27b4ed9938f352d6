// Package operations tests what an operator does with the binary: the steps of
// docs/operations.md, the files of deploy/, and the import from Redis.
package operations

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

// lockserver runs the binary to its end, and returns all that it printed.
func lockserver(t *testing.T, args ...string) (string, error) {
	output, err := exec.CommandContext(t.Context(), harness.Binary(t), args...).CombinedOutput()
	return string(output), err
}

// run requires a program to succeed, and returns all that it printed.
func run(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	require.NoError(t, err, "%s\n%s", strings.Join(args, " "), output)
	return string(output)
}
