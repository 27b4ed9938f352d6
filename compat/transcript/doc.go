// Package transcript replays conversations recorded from real Redis against lockserver. It knows
// both only by their replies.
//
//	go test ./transcript                                       replay; needs no Redis
//	go test ./transcript -run TestTranscripts/hashes           replay one file
//	go test ./transcript -run TestTranscripts/hashes -record   rewrite its replies from Redis
//
// A file in testdata holds cases. Each runs on an empty server and new connections, once in RESP2
// through the leader and once in RESP3 through a follower. Write the commands; -record adds the
// indented replies, in the notation of [wire.Reply.String].
//
//	# A comment.
//	== the name of a case
//	HSET h a 1
//	  => 1
//	other: HGETALL h @pairs
//	  2> ["a", "1"]
//	  3> {"a": "1"}
//
// A first word that ends in a colon names another connection. An argument may be in "double quotes"
// with Go's escapes, or as it stands in 'single quotes' or `backquotes`; backquotes can span lines.
//
// Markers follow a command. These say how to talk:
//
//	@replies N      read N replies, not one; on a line with no command, only read
//	@blocks         send, and require a short silence; a later @replies 1 reads the reply
//	@until REGEXP   repeat the command until its reply matches
//	@scan           follow the cursor to its end, and sort what was seen
//	@raw            send the one argument as bytes, unframed
//	@save NAME      keep the reply's text for a later argument $NAME
//	@written        the reply is lockserver's own: -record leaves it as it is
//
// These, applied in order, hide only what may differ between two correct servers:
//
//	@unordered      sort the elements
//	@pairs          sort the field and value pairs
//	@each           sort the elements of each element
//	@fields "A B"   keep only these fields of a map, or of each map in an array
//	@between LO HI  show an integer in this range as LO..HI
//	@distinct       require that no element repeats
//	@among "A B"    show each of these strings as A|B
//	@code           show only the first word of an error
//	@match REGEXP   require that the reply's notation matches
//
// After a case's name, @resp2 or @resp3 limits it to one protocol, and @written keeps it from Redis.
package transcript
