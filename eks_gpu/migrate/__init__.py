"""Turns older GPU set-ups into an `eks-gpu.yaml` and rewritten workloads."""
