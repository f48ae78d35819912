"""What is wrong with the GPUs of any Kubernetes cluster."""
