package cluster

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A change that was slow on the leader is then slow on all followers at once.
func TestFollowersThatApplySlowlyKeepTheirLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, followers := c.roles()
	before := leader.Status()

	func() {
		for _, n := range followers {
			n.fsm.Lock()
			defer n.fsm.Unlock()
		}
		// Entries commit until Raft's queue for the FSM is full. The last request waits out its hold.
		for caller := leader.NewCaller(); ; {
			if _, err := caller.Do("incr k"); err != nil {
				return
			}
		}
	}()

	leader.do("incr k")
	assert.Equal(t, before.Epoch, leader.Status().Epoch)
	c.requireSameState(c.nodes...)
}

func TestAQueueOfSlowRequestsLeavesNoOutcomeUnknown(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, _ := c.roles()
	before := leader.Status()

	var clients sync.WaitGroup
	var applied, refused atomic.Int64
	for i := range int(2 * HoldTime / slowIncrTime) {
		clients.Go(func() {
			if _, err := c.nodes[i%len(c.nodes)].NewCaller().Do("slow k"); err == nil {
				applied.Add(1)
			} else if assert.ErrorIs(t, err, ErrNotApplied) {
				refused.Add(1)
			}
		})
	}
	clients.Wait()

	require.Positive(t, applied.Load())
	require.Positive(t, refused.Load())
	assert.Equal(t, strconv.FormatInt(applied.Load(), 10), leader.do("get k"))
	assert.Equal(t, before.Epoch, leader.Status().Epoch)
}
