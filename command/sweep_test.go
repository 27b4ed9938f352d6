package command

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/locks"
	"github.com/lockserver/lockserver/raftfsm"
	"github.com/lockserver/lockserver/store"
)

func TestSweepWorksInSlices(t *testing.T) {
	f := newFixture(t, Config{})
	for i := range sweepKeys + 1 {
		f.run("SET k" + strconv.Itoa(i) + " v PX 10")
	}
	f.commit()
	f.time.LeaseMs += 11
	assert.True(t, f.executor.Sweep(f.now))
	f.commit()
	assert.Equal(t, 1, f.store.UserKeys())
	assert.False(t, f.executor.Sweep(f.now))
	assert.Zero(t, f.store.UserKeys())

	for i := range 3 {
		f.do("SET", strings.Repeat(strconv.Itoa(i), pipelineBytes), "v", "PX", "10")
	}
	f.commit()
	f.time.LeaseMs += 11
	assert.True(t, f.executor.Sweep(f.now))
	assert.Equal(t, 2, f.store.UserKeys(), "long names end a slice early")
}

func TestOneSweepAnEntryKeepsUpWithWriters(t *testing.T) {
	for name, c := range map[string]struct {
		keysAnEntry, patterns int
		options               string
	}{
		"locks":                       {2000, 0, "NX PX 10"},
		"many patterns listen":        {2000, 20, "PX 10"},
		"full entries and a listener": {25_000, 1, "PX 10"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Config{})
			f.store.SetString(store.Settings, SettingNotifications, "xKE", store.NoDeadline)
			for i := range c.patterns {
				f.store.SetField(store.Patterns, "__key*@0__:*"+strings.Repeat("*", i), f.client.ID.String(), "")
			}
			for entry := range 4 {
				for i := range c.keysAnEntry {
					f.run("SET session:" + strconv.Itoa(entry*c.keysAnEntry+i) + " v " + c.options)
				}
				f.executor.Sweep(f.now)
				f.commit()
				require.Equal(t, c.keysAnEntry, f.store.UserKeys(), "only the keys of entry %d are left", entry)
				f.time.LeaseMs += 11
			}
		})
	}
}

func TestASubscriberHearsOfEveryLockInAMassExpiry(t *testing.T) {
	const held = 120_000
	f := newFixture(t, Config{})
	for i := range held {
		f.run("SET order:" + strconv.Itoa(i) + " owner NX PX 10")
	}
	f.store.SetField(store.Channels, locks.EventsChannel, f.client.ID.String(), "")
	f.commit()
	f.time.LeaseMs += 11

	f.run("RPUSH many-changes" + strings.Repeat(" x", held))
	heard := 0
	for more := true; more; {
		more = f.executor.Sweep(f.now)
		heard += len(f.messages())
	}
	assert.Equal(t, held, heard)
}

func TestAnExpiryThatWouldOverfillItsEntryWaitsForOneWithRoom(t *testing.T) {
	const logLimit = 64 << 20
	longest := strings.Repeat("x", maxStepBytes-4096)
	f := newFixture(t, Config{})
	require.Equal(t, "+OK", f.do("SET", strings.Repeat("a", pipelineBytes/2), "v", "PX", "5"))
	require.Equal(t, "+OK", f.do("SET", longest, "v", "PX", "10"))
	f.commit()
	f.time.LeaseMs += 11

	require.Equal(t, "+OK", f.do("SET", "large", longest))
	assert.True(t, f.executor.Sweep(f.now))
	assert.Less(t, len(raftfsm.AppendChanges(nil, f.store.Seal())), logLimit)
	f.store.Commit()

	require.Equal(t, "+OK", f.run("SET small v"))
	f.executor.Sweep(f.now)
	assert.Equal(t, 2, f.store.UserKeys(), "both have expired")
}
