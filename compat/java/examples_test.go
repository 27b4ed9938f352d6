package java_test

import (
	"testing"

	"github.com/lockserver/lockserver/compat/harness"
)

// TestExamples runs the JUnit examples that the docs point to. They start their own clusters.
func TestExamples(t *testing.T) {
	needJava(t)
	t.Setenv("LOCKSERVER_BIN", harness.Binary(t))
	requirePassed(t, startJUnit(t, "examples", []string{"--select-package=example"}, nil))
}
