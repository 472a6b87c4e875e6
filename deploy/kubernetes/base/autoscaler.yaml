apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: opserve
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: opserve
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
  behavior:
    # A new replica starts with no compiled programs and no stored tensors, so keep the warm ones.
    scaleDown:
      stabilizationWindowSeconds: 600
