package operations

import (
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

type devNode struct {
	ID, Addr, HTTP, Peer string
	PID                  int
}

func startDev(t *testing.T, flags ...string) (*harness.Process, []devNode) {
	dev := harness.NewProcess(t, filepath.Join(t.TempDir(), "dev.log"), append([]string{harness.Binary(t), "dev", "--port", "0", "--json"}, flags...)...)
	dev.Start()
	var ready struct{ Nodes []devNode }
	dev.Await("the JSON line", func() error {
		_, line, _ := strings.Cut("\n"+dev.Log(), "\n{")
		return json.NewDecoder(strings.NewReader("{" + line)).Decode(&ready)
	})
	return dev, ready.Nodes
}

func awaitClosed(t *testing.T, nodes []devNode) {
	for _, node := range nodes {
		harness.Await(t, node.ID+" to stop", func() error {
			conn, err := net.Dial("tcp", node.Peer)
			if err != nil {
				return nil //nolint:nilerr // refused is what is awaited
			}
			return fmt.Errorf("it still listens (%w)", conn.Close())
		})
	}
}

func TestDevOutlivesItsLeaderAndKeepsItsData(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	dev, nodes := startDev(t, "--data", data)
	require.Len(t, nodes, 3)
	require.True(t, harness.Client(t, nodes[0].Addr).SetNX(t.Context(), "lock", "me", time.Hour).Val())

	var status struct{ Leader string }
	require.NoError(t, json.Unmarshal([]byte(run(t, harness.Binary(t), "status", "--json", "-s", nodes[0].Addr)), &status))
	leader := slices.IndexFunc(nodes, func(n devNode) bool { return n.ID == status.Leader })
	require.NoError(t, syscall.Kill(nodes[leader].PID, syscall.SIGKILL))
	dev.AwaitLog("serve --id " + status.Leader)
	assert.Equal(t, "me", harness.Client(t, nodes[(leader+1)%3].Addr).Get(t.Context(), "lock").Val())

	dev.Signal(syscall.SIGINT)
	assert.Zero(t, dev.Wait())
	awaitClosed(t, nodes)

	output, err := lockserver(t, "dev", "--nodes", "1", "--port", "0", "--data", data)
	assert.Error(t, err)
	assert.Contains(t, output, "holds a cluster of 3")

	dev, nodes = startDev(t, "--data", data)
	assert.Equal(t, "me", harness.Client(t, nodes[leader].Addr).Get(t.Context(), "lock").Val())
	dev.Terminate()
}

func TestDevLeavesNoNodeBehindWhenKilled(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "data")
	dev, nodes := startDev(t, "--ephemeral", "--data", data, "--", "--sentinel-master-name", "passed-on")
	assert.NoError(t, harness.Client(t, nodes[2].Addr).Do(t.Context(), "SENTINEL", "MASTER", "passed-on").Err())
	dev.Kill()
	awaitClosed(t, nodes)
	assert.NoDirExists(t, data)
}
