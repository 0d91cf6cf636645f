apiVersion: v1
kind: Service
metadata:
  name: polystyle-serve
spec:
  selector: {app: polystyle-serve}
  ports: [{port: 8000}]
