package command

import (
	"encoding/binary"
	"errors"
	"time"
)

// Outcome says how a request ended.
type Outcome uint8

// The outcomes of a request.
const (
	// Ran: the first Count commands ran. For a transaction that is all of them. The connection sends
	// the rest of a pipeline as its next request.
	Ran Outcome = iota
	// WouldBlock: the first Count commands ran, and the next is a blocking pop that found nothing.
	// Send it again when one of its keys changes; after Timeout, answer it with resp.NullArray.
	WouldBlock
	// Aborted: a watched key changed, so nothing ran. Answer EXEC with resp.NullArray.
	Aborted
	// Refused: the whole transaction, or a malformed request, was refused or undone. The one reply is
	// the error to answer EXEC with.
	Refused
	// Watching: as Ran, and the last command that ran was a WATCH that succeeded, at Revision.
	Watching
)

// Reply is the decoded answer to a request.
type Reply struct {
	Outcome  Outcome
	Count    int           // how many replies Next gives
	Database int           // the selected database afterwards; SELECT inside MULTI changes it
	Revision uint64        // for Watching
	Timeout  time.Duration // for WouldBlock; zero means for ever. Spec.KeysOf gives the keys.

	replies decoder[[]byte]
}

var errMalformedReply = errors.New("malformed reply from the leader")

// DecodeReply decodes what Executor.Execute returned. The Reply refers to data.
func DecodeReply(data []byte) (Reply, error) {
	d := decoder[[]byte]{rest: data}
	r := Reply{Outcome: Outcome(d.number()), Database: int(d.number())}
	switch detail := d.number(); r.Outcome {
	case Watching:
		r.Revision = detail
	case WouldBlock:
		r.Timeout = time.Duration(detail)
	default:
	}
	for r.replies = d; len(d.rest) > 0; r.Count++ {
		d.text()
	}
	if d.bad {
		return Reply{}, errMalformedReply
	}
	return r, nil
}

// Next returns the next command's reply, in the client's protocol and ready for its socket. For a
// transaction these are the elements of EXEC's array, without its header.
func (r *Reply) Next() []byte { return r.replies.text() }

// encodeReply joins an outcome with replies, each of which follows its length.
func encodeReply(outcome Outcome, database int, detail uint64, replies []byte) []byte {
	b := append(make([]byte, 0, 2+binary.MaxVarintLen64+len(replies)), byte(outcome), byte(database))
	return append(binary.AppendUvarint(b, detail), replies...)
}
