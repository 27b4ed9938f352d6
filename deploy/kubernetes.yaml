# Three nodes. Push the image of deploy/Dockerfile, put its name below, and then:
#
#   kubectl create secret generic lockserver \
#     --from-literal=password="$(openssl rand -hex 16)" --from-literal=cluster-secret="$(openssl rand -hex 32)"
#   kubectl apply -f deploy/kubernetes.yaml
#
# Applications connect to lockserver:6379.
apiVersion: v1
kind: Service
metadata:
  name: lockserver
spec:
  selector: {app.kubernetes.io/name: lockserver}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: v1
kind: Service
metadata:
  name: lockserver-peers
spec:
  clusterIP: None
  # No pod is ready until the pods have found each other by these names.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: lockserver}
  ports:
    - {name: redis, port: 6379}
    - {name: http, port: 7379}
    - {name: peer, port: 8379}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lockserver
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: lockserver}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: lockserver
spec:
  serviceName: lockserver-peers
  replicas: 3
  # The first pod cannot become ready alone.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: lockserver}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lockserver}
    spec:
      # Service links would set LOCKSERVER_PORT and others, which are read as flags.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: lockserver}
      containers:
        - name: lockserver
          image: registry.example/lockserver:latest
          args:
            - serve
            - --id=$(POD)
            - --data=/data/node
            - --listen=:6379
            - --advertise=$(POD).lockserver-peers.$(NAMESPACE).svc:6379
            - --http=:7379
            - --peer-listen=:8379
            - --peers=lockserver-0=lockserver-0.lockserver-peers:8379,lockserver-1=lockserver-1.lockserver-peers:8379,lockserver-2=lockserver-2.lockserver-peers:8379
            - --cluster-secret-file=/etc/lockserver/cluster-secret
            - --log-format=json
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # A variable, so that `kubectl exec lockserver-0 -- lockserver status` finds it too.
            - name: LOCKSERVER_PASSWORD_FILE
              value: /etc/lockserver/password
          ports:
            - {name: redis, containerPort: 6379}
            - {name: http, containerPort: 7379}
            - {name: peer, containerPort: 8379}
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /etc/lockserver, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: lockserver, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
