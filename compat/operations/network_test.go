package operations

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

const (
	// insideVariable carries the path of the .deb to a test that runs in its own namespaces.
	insideVariable = "OPERATIONS_TEST_DEB"
	// serviceUser runs every node, as none may need root.
	serviceUser = 65532
)

// network is a switch that joins the test and its hosts, and reaches nothing else.
type network struct {
	t     *testing.T
	hosts []*host
	last  int // the last byte of the last address handed out
}

// host is a network namespace with a file system that holds the .deb's files and no others.
type host struct {
	*network
	name, ip, root string
	aliases        []string
	env            map[string]string
	node           *harness.Process
}

// onOwnNetwork runs the test again in new namespaces, where it calls body.
// Its links, mounts and processes all end with it.
func onOwnNetwork(t *testing.T, body func(*network)) {
	if os.Getenv(insideVariable) != "" {
		run(t, "sh", "-ec", `mkdir -p /run/netns; mount -t tmpfs none /run/netns; ip link set lo up
			ip link add name switch type bridge; ip addr add 10.77.0.1/24 dev switch; ip link set switch up`)
		body(&network{t: t, last: 1})
		return
	}
	harness.Need(t, "ip", "unshare", "chroot", "dpkg-deb", "make", "openssl")
	if output, err := exec.Command("unshare", "--net", "--mount", "true").CombinedOutput(); err != nil {
		harness.Skip(t, "%s needs the right to make network namespaces, which root has: %s", t.Name(), output)
	}
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	inside := harness.NewProcess(t, filepath.Join(t.TempDir(), "test.log"),
		"unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child", self, "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=10m")
	inside.Env = []string{insideVariable + "=" + packaged(t, "*.deb")}
	inside.Start()
	for inside.Running() {
		time.Sleep(50 * time.Millisecond)
	}
	require.Zero(t, inside.Wait(), inside.Log())
	require.Contains(t, inside.Log(), "--- PASS: "+t.Name())
}

func (n *network) addHost(name string, aliases ...string) *host {
	h := &host{network: n, name: name, aliases: aliases, root: harness.TempDir(n.t), env: map[string]string{}}
	n.hosts = append(n.hosts, h)
	run(n.t, "dpkg-deb", "--extract", os.Getenv(insideVariable), h.root)
	run(n.t, "sh", "-ec", `ip netns add $0; ip link add name veth$1 type veth peer name eth0 netns $0
		ip link set veth$1 master switch up; ip -n $0 link set lo up; ip -n $0 link set eth0 up`, name, fmt.Sprint(len(n.hosts)))
	h.changeAddress()
	h.write("/etc/hosts", "")
	return h
}

func (h *host) changeAddress() {
	h.last++
	h.ip = fmt.Sprint("10.77.0.", h.last)
	run(h.t, "sh", "-ec", "ip -n $0 addr flush dev eth0; ip -n $0 addr add $1/24 dev eth0", h.name, h.ip)
}

// publishNames lets every host resolve the others' names to their present addresses.
func (n *network) publishNames() {
	var names strings.Builder
	for _, h := range n.hosts {
		fmt.Fprintln(&names, h.ip, h.name, strings.Join(h.aliases, " "))
	}
	for _, h := range n.hosts {
		h.write("/etc/hosts", names.String())
	}
}

func (h *host) path(name string) string { return filepath.Join(h.root, name) }

func (h *host) write(name, text string) {
	require.NoError(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	require.NoError(h.t, os.WriteFile(h.path(name+".new"), []byte(text), 0o644))
	require.NoError(h.t, os.Rename(h.path(name+".new"), h.path(name)))
}

// emptyDir makes a new directory that the service user owns.
func (h *host) emptyDir(name string) {
	require.NoError(h.t, os.RemoveAll(h.path(name)))
	require.NoError(h.t, os.MkdirAll(h.path(name), 0o755))
	require.NoError(h.t, os.Chown(h.path(name), serviceUser, serviceUser))
}

// command is a command line that runs on the host, with only the given environment.
func (h *host) command(env map[string]string, args ...string) []string {
	chroot, err := exec.LookPath("chroot")
	require.NoError(h.t, err)
	line := []string{"ip", "netns", "exec", h.name, "env", "-i", "PATH=/usr/bin"}
	for name, value := range env {
		line = append(line, name+"="+value)
	}
	line = append(line, chroot, fmt.Sprintf("--userspec=%d:%[1]d", serviceUser), h.root)
	return append(line, args...)
}

func (h *host) start(args ...string) {
	if h.node == nil {
		h.node = harness.NewProcess(h.t, h.path("node.log"))
	}
	h.node.Args = h.command(h.env, args...)
	h.node.Start()
}

// get asks the HTTP port by IP address, as a probe does.
func (h *host) get(path string) error {
	client := http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + h.ip + ":7379" + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", path, response.Status)
	}
	return nil
}

func awaitPath(path string, hosts ...*host) {
	for _, h := range hosts {
		h.t.Helper()
		h.node.Await(h.name+path, func() error { return h.get(path) })
	}
}

// requirePrivate checks that only its owner can read anything below a directory.
func (h *host) requirePrivate(dir string) {
	files := 0
	require.NoError(h.t, filepath.WalkDir(h.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if info, statErr := os.Stat(path); err == nil && statErr == nil && path != h.path(dir) {
			require.Zero(h.t, info.Mode().Perm()&0o077, "%s is %s", path, info.Mode())
			if !entry.IsDir() {
				files++
			}
		}
		return err
	}))
	require.NotZero(h.t, files)
}
