"""The layer-0 bundle: one chart that owns the CRDs, applied before everything else."""
