"""The test harness: real tools, a real control plane, Argo CD's own code, and a stand-in for the kubelet.

docs/testing.md says which parts are real and which are simulated.
"""
