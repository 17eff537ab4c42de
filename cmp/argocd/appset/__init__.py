"""Turns an ApplicationSet into its Applications, as the controller would."""
