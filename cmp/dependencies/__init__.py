"""What needs what: the one model that waves, gates, plans, audits and the controller all read.

`model` has the types, and `finder` is the way in. Nothing here gives out a wave, or does any I/O.
"""
