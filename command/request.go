package command

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/resp"
)

// ConnectionID names a client connection across the cluster and across restarts.
type ConnectionID struct {
	Node   string
	Boot   uint64 // random for each start of the node
	Number uint64 // what CLIENT ID gives
}

// String is the field that stands for the connection in the hash of a channel's subscribers.
func (id ConnectionID) String() string {
	return strconv.FormatUint(id.Number, 10) + " " + strconv.FormatUint(id.Boot, 10) + " " + id.Node
}

// ParseConnectionID is the inverse of ConnectionID.String.
func ParseConnectionID(field string) (id ConnectionID, ok bool) {
	number, rest, _ := strings.Cut(field, " ")
	boot, node, ok := strings.Cut(rest, " ")
	var numberErr, bootErr error
	id.Node = node
	id.Number, numberErr = strconv.ParseUint(number, 10, 64)
	id.Boot, bootErr = strconv.ParseUint(boot, 10, 64)
	return id, ok && numberErr == nil && bootErr == nil
}

// Client is what a request says of the connection that it came from.
type Client struct {
	ID       ConnectionID
	Addr     string // the remote address
	Name     string // from CLIENT SETNAME
	User     string
	Admin    bool // has the admin right; true for everyone where no admin exists
	Database int
	Protocol resp.Protocol
}

// Watch is a key that WATCH has named, with the Revision of that command's Reply.
type Watch struct {
	Database int
	Key      string
	Revision uint64
}

type requestKind uint8

const (
	pipelineRequest requestKind = iota
	transactionRequest
	nodeRequest // runs a row of nodeCommands, which no client can name
)

// Request builds the requests of one connection in a buffer that it reuses. Call SetClient first
// and whenever the client changes; then for each request Begin or BeginTransaction, Add for each
// command, and String.
type Request struct {
	encoded     []byte
	headerBytes int
}

// maxKeptBufferBytes bounds the buffers that are kept from one request to the next.
const maxKeptBufferBytes = 64 << 10

// SetClient encodes the header of all later requests, and drops any request under way.
func (r *Request) SetClient(c Client) {
	b := r.encoded[:0]
	b = append(b, byte(c.Database), byte(c.Protocol), choose[byte](c.Admin, 1, 0))
	b = binary.AppendUvarint(binary.AppendUvarint(appendText(b, c.ID.Node), c.ID.Boot), c.ID.Number)
	r.encoded = appendText(appendText(appendText(b, c.Addr), c.Name), c.User)
	r.headerBytes = len(r.encoded)
}

func decodeClient(d *decoder[string]) Client {
	return Client{
		Database: int(d.number()),
		Protocol: resp.Protocol(d.number()),
		Admin:    d.number() != 0,
		ID:       ConnectionID{Node: d.text(), Boot: d.number(), Number: d.number()},
		Addr:     d.text(),
		Name:     d.text(),
		User:     d.text(),
	}
}

// Begin starts a pipeline: commands that run one after the other, each by itself. The executor may
// stop after any of them, and always stops after WATCH; see Reply.Count.
func (r *Request) Begin() { r.begin(pipelineRequest) }

// BeginTransaction starts an EXEC: commands that all run at one instant, or none if a watched key
// has changed.
func (r *Request) BeginTransaction(watches []Watch) {
	r.begin(transactionRequest)
	r.encoded = binary.AppendUvarint(r.encoded, uint64(len(watches)))
	for _, w := range watches {
		r.encoded = binary.AppendUvarint(appendText(append(r.encoded, byte(w.Database)), w.Key), w.Revision)
	}
}

func (r *Request) begin(kind requestKind) {
	r.encoded = append(r.encoded[:r.headerBytes], byte(kind))
}

// Add appends a command. It keeps no reference to args.
func (r *Request) Add(args []string) { r.encoded = appendTexts(r.encoded, args) }

// Bytes is the size of the request so far.
func (r *Request) Bytes() int { return len(r.encoded) }

// String ends the request and returns it, for Executor.Execute.
func (r *Request) String() string {
	request := string(r.encoded)
	if cap(r.encoded) > maxKeptBufferBytes {
		r.encoded = []byte(request[:r.headerBytes])
	}
	return request
}

// NewRequest encodes a pipeline in one call, for callers that send few.
func NewRequest(c Client, commands ...[]string) string {
	return encodeRequest(c, pipelineRequest, commands...)
}

func encodeRequest(c Client, kind requestKind, commands ...[]string) string {
	var r Request
	r.SetClient(c)
	r.begin(kind)
	for _, args := range commands {
		r.Add(args)
	}
	return r.String()
}
