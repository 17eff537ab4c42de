"""Tests on a whole Argo CD with real pods, in a disposable cluster. docs/testing.md says how to get one."""
