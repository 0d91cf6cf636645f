apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: polystyle-work
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
