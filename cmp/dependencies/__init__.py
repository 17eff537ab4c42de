"""What an object requires from a cluster. Nothing here knows of waves, or does any I/O."""
