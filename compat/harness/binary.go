package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// Binary is the path of the lockserver program: LOCKSERVER_BIN, or else bin/lockserver, which it
// brings up to date once in each process.
func Binary(t T) string {
	t.Helper()
	if path := os.Getenv("LOCKSERVER_BIN"); path != "" {
		return path
	}
	path, err := buildOnce()
	Check(t, err)
	return path
}

// Root is the top directory of the checkout. The working directory must be inside compat.
func Root(t T) string {
	t.Helper()
	root, err := rootOnce()
	Check(t, err)
	return root
}

var rootOnce = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout with go env: %w", err)
	}
	return filepath.Dir(filepath.Dir(strings.TrimSpace(string(goMod)))), nil
})

var buildOnce = sync.OnceValues(func() (string, error) {
	root, err := rootOnce()
	if err != nil {
		return "", err
	}
	// Test packages run side by side: one builds, and the others find its work done.
	lock, err := os.Open(root)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", root, err)
	}
	path := filepath.Join(root, "bin", "lockserver")
	build := exec.Command("go", "build", "-o", path, "./cmd/lockserver")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0") // as a release is
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build lockserver: %w\n%s", err, output)
	}
	return path, nil
})
