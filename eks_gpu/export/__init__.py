"""Writes one of the config's pools for an existing AKS or GKE cluster."""
