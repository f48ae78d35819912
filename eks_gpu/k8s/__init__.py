"""cdk8s charts: every Kubernetes object that eks-gpu applies."""
