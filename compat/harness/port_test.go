package harness

import (
	"net"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFreeAddressCanBeUsedWhileProcessesStart(t *testing.T) {
	var done atomic.Bool
	var starting sync.WaitGroup
	defer starting.Wait()
	defer done.Store(true)
	starting.Go(func() {
		for !done.Load() {
			assert.NoError(t, exec.Command("true").Run())
		}
	})
	for range 500 {
		listener, err := net.Listen("tcp", FreeAddr(t))
		require.NoError(t, err)
		require.NoError(t, listener.Close())
	}
}
