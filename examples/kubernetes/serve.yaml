# `hostcall serve --listen` for a team, with a pod for each sandbox. docs/guides/kubernetes.md says
# how to make the image and the secret `hostcall-tokens`.
apiVersion: v1
kind: Namespace
metadata:
  name: hostcall
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# Whoever may make pods in a namespace can read its secrets, so sandboxes have their own.
apiVersion: v1
kind: Namespace
metadata:
  name: hostcall-sandboxes
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# --declare-egress below is true only if the cluster's network plug-in enforces this.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: closed, namespace: hostcall-sandboxes}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: hostcall, namespace: hostcall}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: hostcall, namespace: hostcall-sandboxes}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: hostcall, namespace: hostcall-sandboxes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hostcall}
subjects: [{kind: ServiceAccount, name: hostcall, namespace: hostcall}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hostcall-tools, namespace: hostcall}
data:
  tools.json: |
    {"tools": {"echo": {"description": "Returns its arguments.", "command": ["cat"]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostcall, namespace: hostcall}
spec:
  # Sessions, workspaces and open questions live in one process.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: hostcall}
  template:
    metadata:
      labels: {app: hostcall}
    spec:
      serviceAccountName: hostcall
      automountServiceAccountToken: false
      # The pod's pause process is then the first, and reaps what a tool leaves behind.
      shareProcessNamespace: true
      # Time to delete the sandboxes.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hostcall
          image: registry.example/hostcall:1
          command:
            - hostcall
            - serve
            - --listen=0.0.0.0:8080
            # Add each other name by which clients reach it, such as that of an Ingress.
            - --server-name=hostcall.hostcall.svc
            - --server-name=hostcall.hostcall.svc.cluster.local
            - --token-file=/etc/hostcall/tokens/tokens
            - --tools=/etc/hostcall/tools/tools.json
            - --sandbox=k8s:python:3.12-slim
            - --sandbox-opt=namespace=hostcall-sandboxes
            - --sandbox-opt=memory=1g
            - '--sandbox-opt=container-spec={"resources": {"requests": {"cpu": "50m", "memory": "128Mi"}}}'
            # Ends the sandboxes of a server that was killed.
            - '--sandbox-opt=pod-spec={"activeDeadlineSeconds": 86400}'
            - --declare-egress=closed
          env: [{name: HOME, value: /tmp}]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          # Most of it is for kubectl, of which each open sandbox has one or two.
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tokens, mountPath: /etc/hostcall/tokens, readOnly: true}
            - {name: tools, mountPath: /etc/hostcall/tools, readOnly: true}
            - {name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tokens, secret: {secretName: hostcall-tokens, defaultMode: 0440}}
        - {name: tools, configMap: {name: hostcall-tools}}
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
        # For this container alone, and not for one that you add, such as a TLS proxy.
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
---
apiVersion: v1
kind: Service
metadata: {name: hostcall, namespace: hostcall}
spec:
  selector: {app: hostcall}
  ports: [{name: http, port: 80, targetPort: http}]
