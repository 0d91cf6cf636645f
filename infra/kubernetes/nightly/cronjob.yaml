apiVersion: batch/v1
kind: CronJob
metadata:
  name: polystyle-nightly
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 21600
  jobTemplate:
    spec:
      backoffLimit: 2 # each try resumes from the volume
      activeDeadlineSeconds: 72000
      template:
        metadata:
          labels: {sidecar.istio.io/inject: "false"} # a sidecar would keep the job from ending
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: run
              image: polystyle:0.6.0
              command: [polystyle, pipeline, run, "--repository=$(GIT_REPOSITORY)", --out=/work/latest]
              args: [--set=review.alarm=true] # the job fails until a failed review is dealt with
              envFrom:
                - secretRef: {name: polystyle}
              # Named, so that the pod does not start without them.
              env:
                - name: GIT_REPOSITORY
                  valueFrom:
                    secretKeyRef: {name: polystyle, key: GIT_REPOSITORY}
                - name: MLFLOW_TRACKING_URI
                  valueFrom:
                    secretKeyRef: {name: polystyle, key: MLFLOW_TRACKING_URI}
                - {name: POLYSTYLE_HOME, value: /work/home} # keeps the export's traces
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {memory: 8Gi}
              volumeMounts:
                - {name: work, mountPath: /work}
                - {name: shared-memory, mountPath: /dev/shm}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
          volumes:
            - name: work
              persistentVolumeClaim: {claimName: polystyle-work}
            - name: shared-memory
              emptyDir: {medium: Memory}
