"""Renders charts with the real helm, and fetches what they depend on."""
