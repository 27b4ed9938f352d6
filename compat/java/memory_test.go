package java_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

func TestHeldLocksOutliveAFailoverAtTheMemoryLimit(t *testing.T) {
	needJava(t)
	for _, version := range redissonVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			cluster := harness.StartCluster(t, 3, "--max-memory", "1MiB")
			leader := cluster.Leader()
			followers := slices.DeleteFunc(cluster.Addrs(), func(addr string) bool { return addr == leader.Addr })
			worker := startWorker(t, version, "FullStoreWorker", property("nodes", leader.Addr, followers[0], followers[1]))
			worker.awaitListening(t)

			require.Equal(t, "true", worker.call(t, http.MethodPost, "/hold"))
			leader.Kill()
			require.Equal(t, "true", worker.call(t, http.MethodPost, "/release"))
		})
	}
}
