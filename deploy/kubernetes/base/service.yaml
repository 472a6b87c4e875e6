# Headless: the name stands for every ready replica, and clients balance their calls over them.
# Behind a cluster IP, all the calls of a connection would go to one.
apiVersion: v1
kind: Service
metadata:
  name: opserve
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: opserve
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
    - name: metrics
      port: 9464
      targetPort: metrics
---
# REST callers do not balance by themselves, so they get a cluster IP.
apiVersion: v1
kind: Service
metadata:
  name: opserve-rest
spec:
  selector:
    app.kubernetes.io/name: opserve
  ports:
    - name: http
      port: 8000
      targetPort: http
