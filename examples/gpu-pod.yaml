apiVersion: v1
kind: Pod
metadata:
  name: gpu-test
spec:
  restartPolicy: Never
  nodeSelector: {eks-gpu/pool: inference}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: eks-gpu/sharing, operator: Exists, effect: NoSchedule}
  containers:
    - name: main
      image: public.ecr.aws/amazonlinux/amazonlinux:2023-minimal
      command: [nvidia-smi]
      resources:
        limits: {nvidia.com/gpu: 1}
