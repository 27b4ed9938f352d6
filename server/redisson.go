package server

import (
	"crypto/sha1" //nolint:gosec // Redis names scripts by SHA-1.
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockserver/lockserver/resp"
)

// oldScript is a kind of script that Redisson 3.16 to 3.22 must not be sent TRYAGAIN for: it
// throws to the caller and yet resends the script, which then takes a lock that nobody holds.
// Recognising one only chooses an error; it never changes what a command does.
type oldScript uint8

const (
	otherScript oldScript = iota
	// oldLockScript gets a plain error.
	oldLockScript
	// oldRenewal gets no error, after which the watchdog would stop for good, unknown to the holder.
	oldRenewal
)

// oldRenewals are the SHA-1s of the watchdog's scripts: for read locks, and for all others.
var oldRenewals = []string{"6563941ff57e01b8cf61e86907b80686438a2f74", "8e19a1ddbdee9138df9f32a480c57addab4353d1"}

// redissonOwner matches a client's id and a thread's, which name a lock's holder.
var redissonOwner = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}:\d+(:write)?$`)

// recogniseOldRedisson relies on those versions sending EVAL, where current ones send EVALSHA.
func recogniseOldRedisson(failed call) oldScript {
	if failed.spec == nil || failed.spec.Name != "eval" {
		return otherScript
	}
	sum := sha1.Sum([]byte(failed.args[1])) //nolint:gosec // as above
	switch {
	case slices.Contains(oldRenewals, hex.EncodeToString(sum[:])):
		return oldRenewal
	case slices.ContainsFunc(failed.args[3:], redissonOwner.MatchString):
		return oldLockScript
	}
	return otherScript
}

// movedOnTime after a node is cut off, each client that has another node to go to has gone.
const movedOnTime = 9 * time.Second

// stallRenewal makes the watchdog send its renewal again, which is safe whatever became of the last.
//
// Silence does that three times, 4.5 s apart, and each goes to the master of the day. ASK does it
// without limit, but ties the renewal to this node. So ASK is for clients that have stayed.
func (c *conn) stallRenewal(cutOffFor time.Duration) resp.Value {
	if cutOffFor > movedOnTime {
		return resp.Error("ASK 0 " + c.socket.LocalAddr().String())
	}
	c.finished, c.replies = true, repliesOff
	return answered
}

// formerMasterLine is a line of CLUSTER NODES that makes Redisson 3.16 take its renewals along to
// a new master. It does so only if the old one is listed as failed and still has a slot; otherwise
// they go on to the dead address until the watchdog stops for good.
//
// The slot is 0 since the client goes through the slots in order, and the last owner stands. Later
// releases would change masters twice, but they prefer the host name, which matches no node. Other
// clients would send slot 0 astray, so the line is only for those that say nothing of themselves.
func (c *conn) formerMasterLine(t topology) string {
	p := &c.profile
	anonymous := p.Protocol == resp.RESP2 && p.library == "" && !strings.HasPrefix(p.Name, "lettuce#")
	if !anonymous || t.formerMaster == "" || t.formerMaster == t.master().Addr {
		return ""
	}
	return fmt.Sprintf("%s %s:%s@0,0.0.0.0 master,fail - 0 0 0 disconnected 0\n",
		redisID("former master"), hostOf(t.formerMaster), portOf(t.formerMaster))
}
