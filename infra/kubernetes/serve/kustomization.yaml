# The HTTP service, following the champion. The secret `polystyle` must also hold POLYSTYLE_TOKEN.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [server.yaml, service.yaml]
