# One ingress and three workers on your own Postgres. Push the image and name it below, then:
#   kubectl create secret generic panelist --from-env-file=.env
#   kubectl create configmap panelist --from-file=panelist.toml
#   kubectl apply -f deploy/kubernetes.yaml
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: panelist-ingress
spec:
  replicas: 1
  # Two at once would each log in to Discord for the same shards.
  strategy:
    type: Recreate
  selector:
    matchLabels: {app: panelist, role: ingress}
  template:
    metadata:
      labels: {app: panelist, role: ingress}
    spec:
      automountServiceAccountToken: false
      # A Service named panelist would otherwise set PANELIST_PORT to a URL.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: panelist
          image: registry.example.com/panelist:0.1.0
          envFrom:
            - secretRef: {name: panelist}
          env:
            - {name: PANELIST_ROLE, value: ingress}
            - {name: PANELIST_CONFIG, value: /etc/panelist/panelist.toml}
            - {name: PANELIST_HOST, value: 0.0.0.0}
            - {name: PANELIST_PORT, value: "8080"}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: team, mountPath: /etc/panelist, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: team, configMap: {name: panelist}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: panelist-worker
spec:
  replicas: 3
  selector:
    matchLabels: {app: panelist, role: worker}
  template:
    metadata:
      labels: {app: panelist, role: worker}
    spec:
      automountServiceAccountToken: false
      # A Service named panelist would otherwise set PANELIST_PORT to a URL.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: panelist
          image: registry.example.com/panelist:0.1.0
          envFrom:
            - secretRef: {name: panelist}
          env:
            - {name: PANELIST_ROLE, value: worker}
            - {name: PANELIST_CONFIG, value: /etc/panelist/panelist.toml}
            - {name: PANELIST_HOST, value: 0.0.0.0}
            - {name: PANELIST_PORT, value: "8080"}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: team, mountPath: /etc/panelist, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: team, configMap: {name: panelist}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
# Needed only for Slack over HTTP. Route /slack/events to it, and no other path.
apiVersion: v1
kind: Service
metadata:
  name: panelist
spec:
  selector: {app: panelist, role: ingress}
  # An ingress that has lost Discord is not ready, yet can still take Slack's events.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: panelist-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: panelist, role: worker}
