// Package chaos holds the fault tests: real lockserver processes on loopback, under load, while a
// seeded schedule kills, pauses and partitions them and breaks their disks. It knows the nodes only
// as a client and an operator do. docs/guarantees.md has the method and the results.
//
//	go test ./chaos                                       a short schedule, the controls and the single faults
//	go test ./chaos -run TestFaults -v -timeout 0 -long   1,000 faults
//	go test ./chaos -run TestFaults -v -seed 17           one round again
//	go run ./chaos/timings                                how long failovers take
package chaos
