# Source: chart/templates/empty.yaml
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: {generateName: probe-}
    spec: &gpu
      containers:
        - {name: main, image: cuda, resources: {limits: {nvidia.com/gpu: 1}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec: {replicas: 3, template: {spec: *gpu}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: index}
    spec: {template: {spec: *gpu}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: sweep}
    spec: {parallelism: 10, completions: 4, template: {spec: *gpu}}
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: nightly}
    spec: {schedule: "0 2 * * *", jobTemplate: {spec: {parallelism: 2, template: {spec: *gpu}}}}
  - apiVersion: ray.io/v1
    kind: RayJob
    metadata: {name: tune}
    spec:
      rayClusterSpec:
        headGroupSpec:
          template: {spec: {containers: [{name: head, image: ray}]}}
        workerGroupSpecs:
          - {groupName: wide, replicas: 2, numOfHosts: 2, maxReplicas: 9, template: {spec: *gpu}}
          - {groupName: floor, replicas: 1, minReplicas: 3, maxReplicas: 9, template: {spec: *gpu}}
          - {groupName: idle, minReplicas: 0, maxReplicas: 9, template: {spec: *gpu}}
  - apiVersion: kubeflow.org/v1
    kind: PyTorchJob
    metadata: {name: bert}
    spec:
      pytorchReplicaSpecs:
        Master: {replicas: 1, template: {spec: *gpu}}
        Worker: {replicas: 5, template: {spec: *gpu}}
  - apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: lora}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {numNodes: 2, resourcesPerNode: {limits: {nvidia.com/gpu: 1}}}
      podTemplateOverrides:
        - {targetJobs: [{name: dataset-initializer}], spec: {nodeSelector: {role: cpu}}}
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: llm}
    spec:
      replicas: 2
      leaderWorkerTemplate: {size: 4, leaderTemplate: {spec: *gpu}, workerTemplate: {spec: *gpu}}
  - apiVersion: serving.kserve.io/v1beta1
    kind: InferenceService
    metadata: {name: ocr}
    spec:
      predictor: {minReplicas: 2, <<: *gpu}
