"""The `eks-gpu` command: argument parsing and printing only."""
