package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/server"
)

// `dev` opens each node's sockets and hands them down, so that no other process
// can take a port in between. They are the child's descriptors from 3 on, in this order.
const (
	clientSocket = iota
	httpSocket
	peerSocket
	socketCount

	firstSocketDescriptor = 3
)

// devNode is one child process of `dev`. Its exported fields are the JSON line's.
type devNode struct {
	ID   string `json:"id"`
	Addr string `json:"addr"`
	HTTP string `json:"http"`
	Peer string `json:"peer"`
	PID  int    `json:"pid"`

	sockets     [socketCount]*net.TCPListener
	commandLine string // for a person to start it again
	process     *exec.Cmd
	lifeline    io.Closer // the child's standard input: it stops when this closes, even if `dev` is killed
	done        chan struct{}
}

func (n *devNode) listen(host string, firstPort, index int) error {
	hosts := [socketCount]string{clientSocket: host, httpSocket: host, peerSocket: "127.0.0.1"}
	offsets := [socketCount]int{httpSocket: devHTTPPortOffset, peerSocket: devPeerPortOffset}
	addrs := [socketCount]*string{clientSocket: &n.Addr, httpSocket: &n.HTTP, peerSocket: &n.Peer}
	for i := range n.sockets {
		port := 0
		if firstPort != 0 {
			port = firstPort + offsets[i] + index
		}
		addr, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(hosts[i], strconv.Itoa(port)))
		if err == nil {
			n.sockets[i], err = net.ListenTCP("tcp", addr)
		}
		if err != nil {
			return fmt.Errorf("%s: %w: choose another --host or --port (0 takes free ports)", n.ID, err)
		}
		*addrs[i] = dialable(n.sockets[i].Addr().String())
	}
	return nil
}

func (n *devNode) start(args []string, log io.Writer, exited chan<- *devNode) error {
	defer n.closeSockets()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	n.commandLine = shellLine(append([]string{self}, args...))
	n.process = exec.Command(self, append(args, "--dev-child")...)
	n.process.Stdout, n.process.Stderr = log, log
	for _, socket := range n.sockets {
		file, err := socket.File()
		if err != nil {
			return err
		}
		defer file.Close()
		n.process.ExtraFiles = append(n.process.ExtraFiles, file)
	}
	if n.lifeline, err = n.process.StdinPipe(); err != nil {
		return err
	}
	if err := n.process.Start(); err != nil {
		return err
	}
	n.PID, n.done = n.process.Process.Pid, make(chan struct{})
	go func() {
		defer close(n.done)
		_ = n.process.Wait() // the outcome is read from ProcessState
		exited <- n
	}()
	return nil
}

func (n *devNode) closeSockets() {
	for _, socket := range n.sockets {
		if socket != nil {
			socket.Close()
		}
	}
}

func (n *devNode) ready(client *http.Client) bool {
	response, err := client.Get("http://" + n.HTTP + "/readyz")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func stopDevNodes(nodes []*devNode) {
	var running []*devNode
	for _, node := range nodes {
		if node == nil {
			continue
		}
		node.closeSockets()
		if node.done != nil {
			node.lifeline.Close()
			running = append(running, node)
		}
	}
	for _, node := range running {
		<-node.done
	}
}

// adoptByDev is the child's side: it takes over the sockets, and returns a
// context that ends when `dev` lets go.
func adoptByDev(ctx context.Context, config *server.Config) (context.Context, error) {
	listeners := [socketCount]*net.Listener{clientSocket: &config.Listener, httpSocket: &config.HTTPListener, peerSocket: &config.PeerListener}
	for i, listener := range listeners {
		file := os.NewFile(uintptr(firstSocketDescriptor+i), "socket")
		var err error
		*listener, err = net.FileListener(file)
		file.Close()
		if err != nil {
			return nil, fmt.Errorf("--dev-child is for `lockserver dev` alone: %w", err)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() { // ends with the process
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	return ctx, nil
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellLine quotes a command for a POSIX shell.
func shellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
