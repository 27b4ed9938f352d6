package operations

import (
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

// scrape returns each series of /metrics, by its name and labels.
func scrape(t *testing.T, node *harness.Node) map[string]float64 {
	response, err := http.Get("http://" + node.HTTPAddr + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	series := map[string]float64{}
	for line := range strings.Lines(string(body)) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			series[line[:space]], err = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			require.NoError(t, err)
		}
	}
	return series
}

func TestMetricsCountWhatHappenedAndCoverTheAlerts(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, 3, "--max-memory", "64MiB")
	node := cluster.Leader()
	client := harness.Client(t, node.Addr)
	do(t, client, []any{"SET", "typed-by-a-client", "x"}, []any{"SET", "other", "x"})
	require.Error(t, client.Incr(t.Context(), "other").Err())
	require.Error(t, client.Do(t.Context(), "typed-by-a-client").Err())

	series := scrape(t, node)
	for name, want := range map[string]float64{
		`lockserver_commands_total{command="set"}`:        2,
		`lockserver_command_errors_total{command="incr"}`: 1,
		"lockserver_keys":             2,
		"lockserver_data_limit_bytes": 64 << 20,
	} {
		assert.InDelta(t, want, series[name], 0, name)
	}
	for _, name := range []string{"commit_seconds_sum", "fsync_seconds_sum", "entry_requests_sum", "entry_bytes_sum", "epochs_total", "data_bytes", "connections"} {
		assert.Positive(t, series["lockserver_"+name], name)
	}

	harness.Await(t, "the leader's metrics", func() error {
		if series = scrape(t, cluster.Leader()); series["lockserver_leader"] != 1 {
			return errors.New("it no longer leads")
		}
		return nil
	})
	names := map[string]bool{}
	for name := range series {
		assert.NotContains(t, name, "typed-by-a-client")
		name, _, _ = strings.Cut(name, "{")
		names[name] = true
	}
	used := regexp.MustCompile(`lockserver_\w+`).FindAllString(deployFile(t, "alerts.yaml"), -1)
	require.NotEmpty(t, used)
	for _, name := range used {
		assert.True(t, names[name], "an alert uses %s, which is not served", name)
	}
}
