// Package harness starts real lockserver and Redis processes on loopback for tests and benchmarks.
// It knows the binary's flags and its replies, and none of its internals.
//
// Whatever a function starts or reserves is released by its T's cleanup. A main program gets a T
// from [Run]. As with testing.T, only the goroutine that owns a T may pass it to this package.
package harness

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"
)

// Patience is how long the harness waits for a condition. It suits a starved machine.
const Patience = 60 * time.Second

const pollInterval = 20 * time.Millisecond

// T is the part of testing.TB that the harness needs.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
}

// Run gives body a T outside a test, runs its cleanups, and returns what it passed to Fatalf.
func Run(body func(T)) (err error) {
	scope := &scope{}
	defer func() {
		recovered := recover()
		for _, cleanup := range slices.Backward(scope.cleanups) {
			cleanup()
		}
		if recovered != nil && scope.err == nil {
			panic(recovered)
		}
		err = scope.err
	}()
	body(scope)
	return nil
}

type scope struct {
	cleanups []func()
	err      error
}

func (s *scope) Helper()                         {}
func (s *scope) Cleanup(f func())                { s.cleanups = append(s.cleanups, f) }
func (s *scope) Failed() bool                    { return s.err != nil }
func (s *scope) Logf(format string, args ...any) { log.Printf(format, args...) }

func (s *scope) Fatalf(format string, args ...any) {
	s.err = fmt.Errorf(format, args...)
	panic(s.err)
}

// Check ends t if err is not nil.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Await calls condition until it returns nil. After Patience it ends t with the last error.
func Await(t T, what string, condition func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for {
		err := condition()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s: %v", Patience, what, err)
		}
		time.Sleep(pollInterval)
	}
}

// Skip skips the test with a reason. Under CI=true it fails the test instead.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	reason := fmt.Sprintf(format, args...)
	if os.Getenv("CI") == "true" {
		t.Fatalf("nothing may be skipped under CI=true: %s", reason)
	}
	t.Skipf("SKIPPED: %s", reason)
}

// Need calls Skip unless each program is on the PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(t, "%s needs %s, which is not on the PATH", t.Name(), program)
		}
	}
}

// TempDir makes a directory that is removed at cleanup, unless t has failed.
func TempDir(t T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "lockserver-compat-")
	Check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("logs and data are kept in %s", dir)
		} else if err := os.RemoveAll(dir); err != nil {
			t.Logf("cannot remove %s: %v", dir, err)
		}
	})
	return dir
}
