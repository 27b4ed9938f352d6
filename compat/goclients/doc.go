// Package goclients tests unmodified Go clients, redis-cli and redis-benchmark against real nodes.
// It knows nothing of the server's internals.
package goclients
