"""The gate: a Job that holds a sync until kinds are served and their objects would be admitted."""
