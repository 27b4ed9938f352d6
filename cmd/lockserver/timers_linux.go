package main

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// relaxTimers lets the kernel wake this process's sleeping threads up to a millisecond late. Go's
// monitor thread otherwise wakes every 70 µs while the node commits, and on a virtual machine that
// costs a single client a fifth of its throughput. A build with cgo cannot, and runs as it is.
func relaxTimers() {
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0)
}
