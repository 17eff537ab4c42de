"""Asks a live cluster whether requirements are met, and its Applications who could still meet the rest."""
