package operations

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/lockserver/lockserver/compat/harness"
)

// No container engine runs these tests. They take each container's command line,
// environment and mounts from deploy/, and give them to a host of the test's network.

const containerSecret = "a secret of this test, long enough"

type image struct {
	entrypoint, cmd []string
	env             map[string]string
}

func deployFile(t *testing.T, name string) string {
	return read(t, filepath.Join("..", "..", "deploy", name))
}

func readDockerfile(t *testing.T) image {
	im := image{env: map[string]string{}}
	for line := range strings.Lines(deployFile(t, "Dockerfile")) {
		switch instruction, rest, _ := strings.Cut(line, " "); instruction {
		case "ENTRYPOINT":
			require.NoError(t, json.Unmarshal([]byte(rest), &im.entrypoint))
		case "CMD":
			require.NoError(t, json.Unmarshal([]byte(rest), &im.cmd))
		case "ENV":
			maps.Insert(im.env, assignments(rest))
		}
	}
	return im
}

func (im image) start(h *host, args []string) {
	maps.Copy(h.env, im.env)
	h.emptyDir("/data")
	require.NoError(h.t, os.Mkdir(h.path("/data/lost+found"), 0o700))
	h.start(slices.Concat(im.entrypoint, args)...)
}

// requireOneLock checks that the hosts are one cluster behind a password, and returns its advertised master.
func requireOneLock(t *testing.T, hosts ...*host) (master string) {
	for i, h := range hosts {
		assert.ErrorContains(t, harness.Client(t, h.ip+":6379").Get(t.Context(), "lock").Err(), "NOAUTH")
		client := redis.NewClient(&redis.Options{Addr: h.ip + ":6379", Password: containerSecret})
		defer client.Close()
		granted, err := client.SetNX(t.Context(), "lock", h.name, time.Hour).Result()
		require.NoError(t, err)
		assert.Equal(t, i == 0, granted)
		addr, err := client.Do(t.Context(), "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "lockserver").StringSlice()
		require.NoError(t, err)
		master = strings.Join(addr, ":")
	}
	return master
}

func TestDockerfileCommand(t *testing.T) {
	onOwnNetwork(t, func(n *network) {
		im, h := readDockerfile(t), n.addHost("container")
		im.start(h, im.cmd)
		assert.Equal(t, 1, h.node.Wait())
		assert.Contains(t, h.node.Log(), "needs a password")

		h.env["LOCKSERVER_PASSWORD"] = containerSecret
		im.start(h, im.cmd)
		awaitPath("/readyz", h)
		requireOneLock(t, h)
		assert.NotContains(t, h.node.Log(), containerSecret)

		dev := n.addHost("dev")
		require.NoError(t, os.Mkdir(dev.path("/proc"), 0o755))
		require.NoError(t, os.Mkdir(dev.path("/dev"), 0o755))
		run(t, "mount", "-t", "proc", "proc", dev.path("/proc"))
		t.Cleanup(func() { run(t, "umount", "--lazy", dev.path("/proc")) })
		im.start(dev, strings.Fields("dev --nodes 1 --host 0.0.0.0 --no-auth --ephemeral"))
		awaitPath("/readyz", dev)
		assert.NoError(t, harness.Client(t, dev.ip+":6379").Set(t.Context(), "key", 1, 0).Err())
		dev.node.Terminate()
	})
}

func TestComposeCommands(t *testing.T) {
	onOwnNetwork(t, func(n *network) {
		var compose struct {
			Services map[string]struct {
				Command, Secrets []string
				Environment      map[string]string
				Healthcheck      struct{ Test []string }
			}
		}
		require.NoError(t, yaml.Unmarshal([]byte(deployFile(t, "compose.yaml")), &compose))
		require.Len(t, compose.Services, 3)
		for name := range compose.Services {
			n.addHost(name)
		}
		n.publishNames()
		for _, h := range n.hosts {
			service := compose.Services[h.name]
			for _, secret := range service.Secrets {
				h.write("/run/secrets/"+secret, containerSecret)
			}
			h.env = service.Environment
			readDockerfile(t).start(h, service.Command)
		}
		awaitPath("/readyz", n.hosts...)
		assert.Regexp(t, `^n\d:6379$`, requireOneLock(t, n.hosts...))
		for _, h := range n.hosts {
			run(t, h.command(h.env, compose.Services[h.name].Healthcheck.Test[1:]...)...)
		}
	})
}

type statefulSet struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		ServiceName string `yaml:"serviceName"`
		Replicas    int
		Template    struct {
			Spec struct{ Containers []container }
		}
	}
}

type container struct {
	Args []string
	Env  []struct {
		Name, Value string
		From        struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type probe struct {
	Get struct{ Path string } `yaml:"httpGet"`
}

func TestStatefulSetCommands(t *testing.T) {
	onOwnNetwork(t, func(n *network) {
		var set statefulSet
		for documents := yaml.NewDecoder(strings.NewReader(deployFile(t, "kubernetes.yaml"))); set.Kind != "StatefulSet"; {
			require.NoError(t, documents.Decode(&set))
		}
		spec := set.Spec.Template.Spec.Containers[0]
		for i := range set.Spec.Replicas {
			pod := fmt.Sprint(set.Metadata.Name, "-", i)
			h := n.addHost(pod, pod+"."+set.Spec.ServiceName, pod+"."+set.Spec.ServiceName+".shop.svc")
			h.write("/etc/lockserver/password", containerSecret)
			h.write("/etc/lockserver/cluster-secret", containerSecret)
			args := slices.Clone(spec.Args)
			for _, variable := range spec.Env {
				h.env[variable.Name] = variable.Value + map[string]string{"metadata.name": pod, "metadata.namespace": "shop"}[variable.From.Field.Path]
				for i := range args {
					args[i] = strings.ReplaceAll(args[i], "$("+variable.Name+")", h.env[variable.Name])
				}
			}
			readDockerfile(t).start(h, args)
		}

		// A pod's name resolves only some time after it starts.
		awaitPath(spec.Liveness.Get.Path, n.hosts...)
		assert.ErrorContains(t, n.hosts[0].get(spec.Readiness.Get.Path), "503")
		n.publishNames()
		awaitPath(spec.Readiness.Get.Path, n.hosts...)
		assert.Regexp(t, `^lockserver-\d\.lockserver-peers\.shop\.svc:6379$`, requireOneLock(t, n.hosts...))
		run(t, n.hosts[0].command(n.hosts[0].env, "lockserver", "status")...)
	})
}
