apiVersion: apps/v1
kind: Deployment
metadata:
  name: polystyle-serve
spec:
  replicas: 2
  selector:
    matchLabels: {app: polystyle-serve}
  template:
    metadata:
      labels: {app: polystyle-serve}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: polystyle-serve:0.6.0
          # With no limit, a container sees all of its node's cores, so the workers are counted here.
          command: [python, -m, polystyle_runtime, serve, --host=0.0.0.0, "--model=models:/polystyle@champion", --workers=2]
          # Not the whole secret: it faces callers, and has no use for the git and S3 keys.
          env:
            - name: POLYSTYLE_TOKEN
              valueFrom:
                secretKeyRef: {name: polystyle, key: POLYSTYLE_TOKEN}
            - name: MLFLOW_TRACKING_URI
              valueFrom:
                secretKeyRef: {name: polystyle, key: MLFLOW_TRACKING_URI}
            - name: MLFLOW_TRACKING_USERNAME
              valueFrom:
                secretKeyRef: {name: polystyle, key: MLFLOW_TRACKING_USERNAME, optional: true}
            - name: MLFLOW_TRACKING_PASSWORD
              valueFrom:
                secretKeyRef: {name: polystyle, key: MLFLOW_TRACKING_PASSWORD, optional: true}
            - name: MLFLOW_TRACKING_TOKEN
              valueFrom:
                secretKeyRef: {name: polystyle, key: MLFLOW_TRACKING_TOKEN, optional: true}
          ports: [{containerPort: 8000}]
          readinessProbe:
            httpGet: {path: /health, port: 8000}
            timeoutSeconds: 5
          startupProbe:
            httpGet: {path: /health, port: 8000}
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health, port: 8000}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
