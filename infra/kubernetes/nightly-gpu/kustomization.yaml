# The nightly run on one GPU. For more, raise the limit and set `processes` in params.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../nightly]
patches:
  - target: {kind: CronJob}
    patch: |
      - op: add
        path: /spec/jobTemplate/spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu
        value: 1
      - op: add  # so that a driver that is too old fails the run
        path: /spec/jobTemplate/spec/template/spec/containers/0/command/-
        value: --set=device=cuda
      - op: add
        path: /spec/jobTemplate/spec/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
