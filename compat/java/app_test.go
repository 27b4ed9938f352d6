package java_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

// app is a JVM that the test drives over HTTP.
type app struct {
	*harness.Process
	addr string
}

// startWorker starts one of the programs in redisson/src*/workers.
func startWorker(t *testing.T, version, class string, properties ...string) app {
	t.Helper()
	addr := harness.FreeAddr(t)
	args := append([]string{property("control", harness.Port(addr))}, properties...)
	return app{startJVM(t, "redisson/"+version, append(args, "workers."+class)...), addr}
}

func (a app) awaitListening(t *testing.T) {
	t.Helper()
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", a.addr)
		if err == nil {
			conn.Close()
		}
		return err == nil || !a.Running()
	}, jvmPatience, 100*time.Millisecond, "the JVM does not listen")
	require.True(t, a.Running(), "the JVM has exited")
}

// try is safe on any goroutine.
func (a app) try(method, path string) (string, error) {
	request, err := http.NewRequest(method, "http://"+a.addr+path, nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Timeout: jvmPatience}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s %s: %s: %s", method, path, response.Status, body)
	}
	return string(body), err
}

func (a app) call(t *testing.T, method, path string) string {
	t.Helper()
	body, err := a.try(method, path)
	require.NoError(t, err)
	return body
}
