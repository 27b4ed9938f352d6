// Package differential sends the same random input to real Redis and to lockserver, and requires
// the same replies. It knows both only by their replies.
//
// The seed is fixed, so a run repeats. To search further:
//
//	go test ./differential -rapid.seed 0 -rapid.checks 5000
package differential
