# An MLflow server for this namespace, on a PostgreSQL database and an S3 bucket that you have.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [server.yaml, service.yaml, policy.yaml]
