"""Which objects must be running before which, and the fewest sync waves that say so. See `arrange`."""
