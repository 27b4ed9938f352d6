package main

import (
	"log/slog"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// dataShare leaves three quarters of the memory to garbage, to the copy that a
	// snapshot may pin, and to connections.
	dataShare = 4
	// heapFloorBytes spaces out collections while little is stored. Go collects
	// whenever the heap has doubled, which a busy node with a 4 MiB heap would do
	// dozens of times a second.
	heapFloorBytes = 32 << 20
)

// availableMemory is the cgroup's limit, or else the machine's memory.
var availableMemory = memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)

// tuneRuntime sets Go's soft memory limit, unless GOMEMLIMIT does, and puts a
// floor under the heap until release is called. The floor is never written to,
// so it takes address space and no memory.
func tuneRuntime(log *slog.Logger) (release func()) {
	limit, err := memlimit.Set(memlimit.WithProvider(availableMemory))
	if err != nil {
		log.Warn("cannot find how much memory there is: set GOMEMLIMIT", "error", err)
	}
	floor := make([]byte, min(heapFloorBytes, limit/16))
	return func() { runtime.KeepAlive(floor) }
}
