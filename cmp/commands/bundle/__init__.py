"""`cmp bundle`: one chart that owns the CRDs, and is applied before everything else."""
