// Package java_test runs real Java clients against real lockserver processes. Go starts the servers
// and causes the faults; the Java side knows only addresses.
package java_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

var long = flag.Bool("long", false, "run the whole fault matrix, which takes about twenty minutes")

var redissonVersions = []string{"3.16.8", "3.52.0", "4.8.0"}

// cheapJVM trades peak speed for a quick start: these JVMs are many and short-lived.
var cheapJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xms96m", "-Xmx512m"}

// jvmPatience bounds a JVM's start or its run of scenarios on a starved machine.
const jvmPatience = 5 * time.Minute

var compileOnce = sync.OnceValue(func() error {
	maven := exec.Command("mvn", "--batch-mode", "--quiet", "test-compile")
	maven.Env = append(os.Environ(), "MAVEN_OPTS="+strings.Join(cheapJVM, " ")+" "+os.Getenv("MAVEN_OPTS"))
	if output, err := maven.CombinedOutput(); err != nil {
		return fmt.Errorf("mvn test-compile: %w\n%s", err, output)
	}
	return nil
})

// needJava compiles every module, or skips the test where there is no Java.
func needJava(t *testing.T) {
	t.Helper()
	harness.Need(t, "java", "mvn")
	require.NoError(t, compileOnce())
}

// startJVM runs java with a module's class path.
func startJVM(t *testing.T, module string, args ...string) *harness.Process {
	t.Helper()
	target := filepath.Join(module, "target")
	jars, err := os.ReadFile(filepath.Join(target, "classpath.txt"))
	require.NoError(t, err)
	classPath := strings.Join([]string{filepath.Join(target, "classes"), filepath.Join(target, "test-classes"), string(jars)}, ":")

	dir := harness.TempDir(t)
	jvm := harness.NewProcess(t, filepath.Join(dir, filepath.Base(module)+".log"), "java", "-cp", classPath,
		"-Djava.io.tmpdir="+dir, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.slf4j.simpleLogger.showDateTime=true", "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS")
	jvm.Args = append(append(jvm.Args, cheapJVM...), args...)
	jvm.Start()
	return jvm
}

func property(name string, values ...string) string {
	return "-D" + name + "=" + strings.Join(values, ",")
}

// startJUnit runs the tests that the selectors name, side by side.
func startJUnit(t *testing.T, module string, selectors, properties []string) *harness.Process {
	t.Helper()
	launcher := []string{"org.junit.platform.console.ConsoleLauncher", "execute"}
	return startJVM(t, module, append(slices.Concat(properties, launcher, selectors),
		"--fail-if-no-tests", "--disable-banner", "--disable-ansi-colors", "--details=summary",
		"--config=junit.jupiter.execution.timeout.default=3m",
		"--config=junit.jupiter.execution.parallel.enabled=true",
		"--config=junit.jupiter.execution.parallel.mode.default=concurrent",
		"--config=junit.jupiter.execution.parallel.config.strategy=fixed",
		"--config=junit.jupiter.execution.parallel.config.fixed.parallelism=20",
		// Without this bound JUnit adds a thread for each one that blocks in Redisson.
		"--config=junit.jupiter.execution.parallel.config.fixed.max-pool-size=20")...)
}

var junitCount = regexp.MustCompile(`(\d+) tests (found|successful)`)

// requirePassed waits for a JUnit run and requires that every test in it ran and passed.
func requirePassed(t *testing.T, junit *harness.Process) {
	t.Helper()
	require.Eventually(t, func() bool { return !junit.Running() }, jvmPatience, 100*time.Millisecond, "JUnit is still running")
	output := junit.Log()
	if junit.Wait() != 0 {
		t.Fatalf("JUnit failed:\n%s", output[max(0, strings.Index(output, "Failures (")):])
	}
	counts := junitCount.FindAllStringSubmatch(output, -1)
	require.Len(t, counts, 2, "JUnit's summary")
	require.Equal(t, counts[0][1], counts[1][1], "tests found and tests passed")
	t.Logf("%s tests passed", counts[1][1])
}
