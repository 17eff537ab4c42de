"""Commands that ask a cluster who holds what: the live audit, handover and adoption."""
