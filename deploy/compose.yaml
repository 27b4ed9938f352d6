# Three nodes on one machine. Keep both secrets: later starts need them too.
#
#   export LOCKSERVER_PASSWORD=$(openssl rand -hex 16) CLUSTER_SECRET=$(openssl rand -hex 32)
#   docker compose -f deploy/compose.yaml up --build
#
# Other services reach n1:6379, n2:6379 and n3:6379, in any connection mode.
# The machine itself reaches 127.0.0.1:7001 to 7003, in single-server mode.
name: lockserver

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 30s
  secrets: [password, cluster-secret]
  environment:
    LOCKSERVER_LISTEN: ":6379"
    LOCKSERVER_HTTP: ":7379"
    LOCKSERVER_PEER_LISTEN: ":8379"
    LOCKSERVER_PEERS: n1=n1:8379,n2=n2:8379,n3=n3:8379
    LOCKSERVER_PASSWORD_FILE: /run/secrets/password
    LOCKSERVER_CLUSTER_SECRET_FILE: /run/secrets/cluster-secret
  healthcheck:
    test: [CMD, lockserver, status]
    interval: 10s

services:
  n1:
    <<: *node
    command: [serve, --id=n1, "--advertise=n1:6379"]
    ports: ["127.0.0.1:7001:6379", "127.0.0.1:9001:7379"]
    volumes: ["n1:/data"]
  n2:
    <<: *node
    command: [serve, --id=n2, "--advertise=n2:6379"]
    ports: ["127.0.0.1:7002:6379", "127.0.0.1:9002:7379"]
    volumes: ["n2:/data"]
  n3:
    <<: *node
    command: [serve, --id=n3, "--advertise=n3:6379"]
    ports: ["127.0.0.1:7003:6379", "127.0.0.1:9003:7379"]
    volumes: ["n3:/data"]

volumes: {n1: {}, n2: {}, n3: {}}

secrets:
  password: {environment: LOCKSERVER_PASSWORD}
  cluster-secret: {environment: CLUSTER_SECRET}
