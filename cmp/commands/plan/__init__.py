"""`cmp plan` and `cmp verify`: what a render needs from its cluster, and whether a cluster has it."""
