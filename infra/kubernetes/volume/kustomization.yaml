# The volume from which a stopped run resumes. Kubeflow's tasks need only this and the secret.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [claim.yaml, ownership.yaml]
