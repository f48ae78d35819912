"""Facts: instance types, GPUs, regions, prices and versions. They live in `data/`."""
