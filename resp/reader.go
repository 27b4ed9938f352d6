package resp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	minBufferBytes = 4 << 10
	// keptBufferBytes and keptArgs are what a Reader still holds once a large command has passed.
	keptBufferBytes = 64 << 10
	keptArgs        = 1 << 10
	// maxHeaderBytes fits a marker, any 64-bit number and CRLF.
	maxHeaderBytes = 1 + 20 + 2
	// minArgBytes is the size of an empty bulk string.
	minArgBytes = len("$0\r\n\r\n")
)

// ProtocolError is input that is no request. Its text follows "ERR " in the reply, after which the
// connection must close: the start of the next request cannot be found.
type ProtocolError string

func (e ProtocolError) Error() string { return "Protocol error: " + string(e) }

// ErrBufferFull is Fill's answer when a request limit's worth of input already waits for Next.
var ErrBufferFull = errors.New("resp: the request buffer is full")

// Reader splits a client's input into commands. Time is linear in the input however it is cut into
// reads, and memory follows the bytes that have arrived, never a length that they announce.
type Reader struct {
	source io.Reader
	limit  int

	buffer []byte
	start  int // where the next command begins
	// scanned counts the bytes of that command that are already checked, and missing the bulk
	// strings that it lacks after them.
	scanned, missing int
	args             []string
}

// NewReader reads commands of at most limit bytes each from source.
func NewReader(source io.Reader, limit int) *Reader {
	return &Reader{source: source, limit: limit}
}

// SetLimit changes the limit from the next command on.
func (r *Reader) SetLimit(limit int) { r.limit = limit }

// Buffered is the number of bytes that were read and are not yet returned as commands.
func (r *Reader) Buffered() int { return len(r.buffer) - r.start }

// Fill reads from the source once. The Reader stays usable after the source's error.
func (r *Reader) Fill() error {
	if r.Buffered() > r.limit {
		return ErrBufferFull
	}
	r.makeRoom()
	n, err := r.source.Read(r.buffer[len(r.buffer):cap(r.buffer)])
	r.buffer = r.buffer[:len(r.buffer)+n]
	if n > 0 {
		return nil
	}
	return err
}

func (r *Reader) makeRoom() {
	unread, size := r.buffer[r.start:], cap(r.buffer)
	wasFull := len(r.buffer) == size
	switch {
	case size > keptBufferBytes && len(unread) < keptBufferBytes/2:
		size = keptBufferBytes
	case wasFull && (size < keptBufferBytes || len(unread) > size/2):
		size = max(minBufferBytes, min(2*size, r.limit+minBufferBytes))
	case !wasFull && len(unread) > 0:
		return
	}
	if size != cap(r.buffer) {
		r.buffer = make([]byte, 0, size)
	}
	r.buffer, r.start = append(r.buffer[:0], unread...), 0
}

// Next returns the next command among the bytes already read, or nil if that needs a Fill. The
// slice is valid until the next call. The strings stay valid, and share one allocation.
// An error is a ProtocolError, and comes after every command that preceded the fault.
func (r *Reader) Next() ([]string, error) {
	clear(r.args)
	if r.args = r.args[:0]; cap(r.args) > keptArgs {
		r.args = nil
	}
	for len(r.args) == 0 { // a blank line or an empty array is no command
		input := r.buffer[r.start:]
		if len(input) == 0 {
			return nil, nil
		}
		scan := r.scanInline
		if input[0] == '*' {
			scan = r.scanArray
		}
		if complete, err := scan(input); !complete {
			return nil, err
		}
		r.start += r.scanned
		r.scanned = 0
	}
	return r.args, nil
}

func (r *Reader) scanArray(input []byte) (complete bool, err error) {
	if r.scanned == 0 {
		count, size, ok := parseHeader(input)
		switch {
		case !ok:
			return false, ProtocolError("invalid multibulk length")
		case size == 0:
			return false, nil
		case count > int64(r.limit/minArgBytes):
			return false, r.tooLarge("invalid multibulk length")
		}
		r.scanned, r.missing = size, int(max(count, 0))
	}
	for ; r.missing > 0; r.missing-- {
		size, err := r.scanBulk(input[r.scanned:])
		if size == 0 {
			return false, err
		}
		r.scanned += size
	}
	r.args = splitArray(r.args, string(input[:r.scanned]))
	return true, nil
}

// scanBulk returns the encoded size of the bulk string that opens input, or 0 if part is missing.
func (r *Reader) scanBulk(input []byte) (int, error) {
	if len(input) == 0 {
		return 0, nil
	}
	if input[0] != '$' {
		return 0, ProtocolError("expected '$', got '" + string(input[:1]) + "'")
	}
	length, size, ok := parseHeader(input)
	switch {
	case !ok || length < 0:
		return 0, ProtocolError("invalid bulk length")
	case size == 0:
		return 0, nil
	case length > int64(r.limit-r.scanned-size-len("\r\n")):
		return 0, r.tooLarge("invalid bulk length")
	}
	size += int(length) + len("\r\n")
	if len(input) < size {
		return 0, nil
	}
	if input[size-2] != '\r' || input[size-1] != '\n' {
		return 0, ProtocolError("invalid CRLF in request")
	}
	return size, nil
}

func (r *Reader) tooLarge(what string) error {
	return ProtocolError(fmt.Sprintf("%s: a command may take %d bytes", what, r.limit))
}

// parseHeader reads a line such as "$12\r\n". Its size is 0 while the line is unfinished.
func parseHeader(input []byte) (n int64, size int, ok bool) {
	end := bytes.IndexByte(input[:min(len(input), maxHeaderBytes)], '\n')
	if end < 0 {
		return 0, 0, len(input) < maxHeaderBytes
	}
	if input[end-1] != '\r' {
		return 0, 0, false
	}
	digits, negative := bytes.CutPrefix(input[1:end-1], []byte("-"))
	const maxDigits = 18 // cannot overflow
	if len(digits) == 0 || len(digits) > maxDigits || digits[0] == '0' && (negative || len(digits) > 1) {
		return 0, 0, false
	}
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return 0, 0, false
		}
		n = 10*n + int64(digit-'0')
	}
	if negative {
		n = -n
	}
	return n, end + 1, true
}

// splitArray appends the elements of an array that scanArray has checked.
func splitArray(args []string, array string) []string {
	for i := strings.IndexByte(array, '\n') + 1; i < len(array); {
		length := 0
		for i++; array[i] != '\r'; i++ {
			length = 10*length + int(array[i]-'0')
		}
		i += len("\r\n")
		args = append(args, array[i:i+length])
		i += length + len("\r\n")
	}
	return args
}
