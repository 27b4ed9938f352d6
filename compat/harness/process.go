package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const logTailLines = 25

// Process is a program that can be stopped and started again. Its output gathers in one log file,
// whose end is shown when the T fails. It is killed at cleanup.
type Process struct {
	Args    []string // the program and its arguments; the next Start sees a change
	Env     []string // added to this process's environment
	LogPath string

	t      T
	cmd    *exec.Cmd
	exited chan struct{}
}

// NewProcess prepares a process without starting it.
func NewProcess(t T, logPath string, args ...string) *Process {
	p := &Process{Args: args, LogPath: logPath, t: t}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("end of %s:\n%s", logPath, p.logTail())
		}
	})
	return p
}

// Start runs the program, and does not wait for it to serve.
func (p *Process) Start() {
	p.t.Helper()
	if p.Running() {
		p.t.Fatalf("%s is already running", p.Args[0])
	}
	logFile, err := os.OpenFile(p.LogPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	Check(p.t, err)
	defer func() { _ = logFile.Close() }()

	cmd := exec.Command(p.Args[0], p.Args[1:]...)
	cmd.Env = append(os.Environ(), p.Env...)
	cmd.Stdout, cmd.Stderr = logFile, logFile
	cmd.SysProcAttr = dieWithParent()
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The kernel kills the child when the thread that started it ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait() // Wait below reports the exit code
	}()
	Check(p.t, <-started)
	p.cmd, p.exited = cmd, exited
}

// Running reports whether the process has started and not yet exited. A paused one is running.
func (p *Process) Running() bool {
	if p.cmd == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// PID is the process id of the latest start.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, if the process is running.
func (p *Process) Signal(signal syscall.Signal) {
	if p.Running() {
		_ = p.cmd.Process.Signal(signal) // it may have just exited
	}
}

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	if p.Running() {
		p.Signal(syscall.SIGKILL)
		<-p.exited
	}
}

// Pause sends SIGSTOP.
func (p *Process) Pause() { p.Signal(syscall.SIGSTOP) }

// Resume sends SIGCONT.
func (p *Process) Resume() { p.Signal(syscall.SIGCONT) }

// Terminate sends SIGTERM and requires a clean exit.
func (p *Process) Terminate() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	if code := p.Wait(); code != 0 {
		p.t.Fatalf("%s exited with code %d after SIGTERM", p.Args[0], code)
	}
}

// Wait waits for the process to exit and returns its exit code, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not exit within %v", p.Args[0], Patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Await is the package's Await, but gives up at once if the process exits.
func (p *Process) Await(what string, condition func() error) {
	p.t.Helper()
	Await(p.t, what, func() error {
		if !p.Running() {
			p.t.Fatalf("waiting for %s: the process is not running", what)
		}
		return condition()
	})
}

// AwaitLog waits until the process has printed a text, which may come after what it reports.
func (p *Process) AwaitLog(text string) {
	p.t.Helper()
	p.Await(fmt.Sprintf("%q in %s", text, p.LogPath), func() error {
		if !strings.Contains(p.Log(), text) {
			return errors.New("it is not there")
		}
		return nil
	})
}

// Log is all that the process has printed, over all of its starts.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.LogPath)
	if err != nil {
		return fmt.Sprintf("(no log: %v)", err)
	}
	return string(text)
}

func (p *Process) logTail() string {
	lines := strings.Split(p.Log(), "\n")
	return strings.Join(lines[max(0, len(lines)-logTailLines):], "\n")
}
