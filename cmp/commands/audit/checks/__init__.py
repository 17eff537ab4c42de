"""The judgements of an audit: pure functions from ledgers to findings."""
