"""One package for each command that is more than a render or a review. None imports another."""
