package java_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

// TestCutOver follows docs/migrating.md while two JVMs keep taking one fenced lock.
func TestCutOver(t *testing.T) {
	needJava(t)
	harness.Need(t, "redis-server")

	t.Run("with import", func(t *testing.T) {
		journal, apps := cutOver(t, func(from, to string) {
			output, err := exec.Command(harness.Binary(t), "import", "redis://"+from, "--server", to).CombinedOutput()
			require.NoError(t, err, "%s", output)
			require.NotContains(t, string(output), "WARNING")
		})
		require.NoError(t, checkJournal(journal))
		for _, app := range apps {
			require.Equal(t, "true", app.call(t, http.MethodGet, "/still-holds"))
		}
	})

	t.Run("without import tokens go back and locks are lost", func(t *testing.T) {
		journal, apps := cutOver(t, func(_, _ string) {})
		require.Regexp(t, "token went back|two holders", checkJournal(journal))
		require.Equal(t, "false", apps[0].call(t, http.MethodGet, "/still-holds"))
	})
}

func cutOver(t *testing.T, copyKeys func(from, to string)) (journal string, apps []app) {
	old, cluster := harness.StartRedis(t), harness.StartCluster(t, 3)
	address := startBalancer(t, old.Addr)
	path := filepath.Join(t.TempDir(), "journal")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	versions := []string{"3.52.0", "4.8.0"} // 3.16.8 has no fenced lock
	for _, version := range versions {
		apps = append(apps, startWorker(t, version, "CutOverWorker",
			property("name", version), property("journal", path), property("proxy", address.addr), property("nodes", address.addr)))
	}
	for _, app := range apps {
		app.awaitListening(t)
		require.Equal(t, "true", app.call(t, http.MethodPost, "/start"))
	}
	read := func() string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text[:strings.LastIndexByte(string(text), '\n')+1])
	}
	awaitHolds := func() {
		before := len(read())
		harness.Await(t, "each JVM to hold the lock 25 times", func() error {
			for _, version := range versions {
				if lines := strings.Count(read()[before:], version); lines < 50 {
					return fmt.Errorf("%s has held it %d times", version, lines/2)
				}
			}
			return nil
		})
	}

	awaitHolds()
	require.NoError(t, harness.Client(t, old.Addr).Do(t.Context(), "CLIENT", "PAUSE", 3_600_000, "WRITE").Err())
	copyKeys(old.Addr, cluster.Follower().Addr)
	address.pointAt(cluster.Addrs()...)
	old.Terminate()
	awaitHolds()
	return read(), apps
}

// checkJournal requires that holds never overlap and that each has a higher token than the last.
func checkJournal(journal string) error {
	last, inside := 0, false
	for line := range strings.Lines(journal) {
		var event string
		var token int
		if _, err := fmt.Sscan(line, &event, &token); err != nil {
			return fmt.Errorf("%q: %w", line, err)
		}
		switch entering := event == "enter"; {
		case entering == inside:
			return fmt.Errorf("two holders: %q follows token %d", line, last)
		case entering && token <= last:
			return fmt.Errorf("the token went back: %q follows %d", line, last)
		}
		last, inside = token, !inside
	}
	return nil
}
