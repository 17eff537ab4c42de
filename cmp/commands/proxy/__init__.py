"""`cmp proxy`: stands in front of Argo CD's repo server, and rewrites what it renders.

`server` takes each call and `upstream` passes it on. For a render, `intake` receives the `reply`. Then `renders`
gathers the policy and has one of the `workers` run a `task`, whose result it keeps in a memo.
"""
