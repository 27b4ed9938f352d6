package command

import "fmt"

// replyError is the text of an error reply, code included. When a handler returns one, the
// dispatcher undoes whatever that command did; a script or EXEC around it goes on.
type replyError string

func (e replyError) Error() string { return string(e) }

func replyErrorf(format string, args ...any) replyError {
	return replyError(fmt.Sprintf(format, args...))
}

// Redis's errors that several families share.
const (
	errSyntax     replyError = "ERR syntax error"
	errWrongType  replyError = "WRONGTYPE Operation against a key holding the wrong kind of value"
	errNotInteger replyError = "ERR value is not an integer or out of range"
	errNotFloat   replyError = "ERR value is not a valid float"
	errNegative   replyError = "ERR value is out of range, must be positive"
	errNoSuchKey  replyError = "ERR no such key"
	errOverflow   replyError = "ERR increment or decrement would overflow"
	errNotFinite  replyError = "ERR increment would produce NaN or Infinity"
	errKeyCount   replyError = "ERR Number of keys can't be greater than number of args"
	errNoKeyCount replyError = "ERR numkeys should be greater than 0"
	errLimitSign  replyError = "ERR LIMIT can't be negative"
)

// limitError is the text of an error reply that no script can catch. It undoes the whole command,
// script or EXEC in which it arose.
type limitError string

func (e limitError) Error() string { return string(e) }

func wrongArity(name string) replyError { return replyError(WrongArity(name).Str) }
