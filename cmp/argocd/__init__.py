"""What Argo CD does with objects: how it syncs, tracks and prunes them."""
