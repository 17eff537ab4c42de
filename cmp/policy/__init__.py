"""The rules of `.cmp.yaml`: reading them, layering them and asking who owns what."""
