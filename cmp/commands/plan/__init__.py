"""What a render needs from its target cluster, and the receipt that says whether a cluster has it."""
