/** What the scenarios stand on: ways to connect, threads and a second JVM. It starts no server. */
package rig;
