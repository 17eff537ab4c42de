"""Turns native Applications into ones that use the plugin, and checks that nothing changes."""
