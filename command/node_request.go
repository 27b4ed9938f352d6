package command

import (
	"errors"
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/resp"
)

// The requests here are a node's own. Each has one reply, which DecodeNodeReply reads.

// SubscriptionKind tells the three kinds of subscription apart.
type SubscriptionKind uint8

// The kinds of subscription, made by SUBSCRIBE, PSUBSCRIBE and SSUBSCRIBE.
const (
	ToChannel SubscriptionKind = iota
	ToPattern
	ToShardChannel
)

// The names of the replicated settings that nodes read and write.
const (
	// SettingNotifications is set through SetNotificationsRequest.
	SettingNotifications = "notify-keyspace-events"
	// SettingMaster is the id of the node that discovery commands name as the master.
	SettingMaster = "discovery-master"
	// SettingFormerMaster is the client address of the master before that one, for a short while.
	SettingFormerMaster = "discovery-former-master"
)

// SubscribeRequest adds the client to the subscribers of each channel or pattern. Each subscription
// that is new becomes a change that sets the field ConnectionID.String.
func SubscribeRequest(c Client, kind SubscriptionKind, names ...string) string {
	return encodeRequest(c, nodeRequest, append([]string{"subscribe", strconv.Itoa(int(kind))}, names...))
}

// UnsubscribeRequest removes the client from the subscribers of each channel or pattern.
func UnsubscribeRequest(c Client, kind SubscriptionKind, names ...string) string {
	return encodeRequest(c, nodeRequest, append([]string{"unsubscribe", strconv.Itoa(int(kind))}, names...))
}

// DropConnectionRequest removes every subscription of a connection. It visits all channels, so
// UnsubscribeRequest is cheaper where the names are known.
func DropConnectionRequest(id ConnectionID) string {
	return encodeNodeRequest("drop-connection", id.String())
}

// DropSubscribersRequest removes the subscriptions of a node's connections, but for those of
// keepBoot. Zero keeps none.
func DropSubscribersRequest(node string, keepBoot uint64) string {
	return encodeNodeRequest("drop-subscribers", node, strconv.FormatUint(keepBoot, 10))
}

// NodeRecord is what a node tells the others about itself.
type NodeRecord struct {
	ID      string
	Addr    string // the client address that it advertises
	Version string
}

// SetNodeRequest stores a node's record.
func SetNodeRequest(n NodeRecord) string {
	return encodeNodeRequest("set-node", n.ID, n.Addr, n.Version)
}

// RemoveNodeRequest deletes a node's record and subscriptions.
func RemoveNodeRequest(node string) string { return encodeNodeRequest("remove-node", node) }

// SetMasterRequest makes node the discovery master if that is still previous ("" for none). The
// reply is the master afterwards.
func SetMasterRequest(previous, node string) string {
	return encodeNodeRequest("set-master", previous, node)
}

// SetNotificationsRequest is CONFIG SET notify-keyspace-events. Bad flags get Redis's error.
func SetNotificationsRequest(flags string) string {
	return encodeNodeRequest("set-notifications", flags)
}

// GetSettingRequest reads a setting, linearizably. The reply is "" if it is not set.
func GetSettingRequest(name string) string { return encodeNodeRequest("get-setting", name) }

func encodeNodeRequest(args ...string) string {
	return encodeRequest(Client{Admin: true, Protocol: resp.RESP2}, nodeRequest, args)
}

// DecodeNodeReply returns the text of a node request's reply. If the request was refused, the
// error's text is the reply for a client, code included.
func DecodeNodeReply(data []byte) (string, error) {
	reply, err := DecodeReply(data)
	if err != nil {
		return "", errors.New("ERR " + err.Error())
	}
	line := strings.TrimSuffix(string(reply.Next()), "\r\n")
	if text, ok := strings.CutPrefix(line, "+"); ok {
		return text, nil
	}
	return "", errors.New(strings.TrimPrefix(line, "-"))
}
