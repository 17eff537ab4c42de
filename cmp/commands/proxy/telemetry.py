"""The proxy's metrics. None is ever given a request or a manifest."""

from prometheus_client import Counter, Gauge, Histogram

_PREFIX = "crd_steward_proxy"
_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60)

CALLS = Counter(f"{_PREFIX}_calls", "Calls that have ended, by their gRPC status.", ["method", "code"])
CALL_SECONDS = Histogram(
    f"{_PREFIX}_call_seconds", "The time of a call, the repo server's included.", ["method"], buckets=_SECONDS
)
RENDERS = Counter(f"{_PREFIX}_renders", "Renders of selected apps.", ["mode", "outcome"])
REWRITE_SECONDS = Histogram(f"{_PREFIX}_rewrite_seconds", "The time that the proxy adds to one.", buckets=_SECONDS)
FINDINGS = Counter(f"{_PREFIX}_findings", "The findings of those renders.", ["rule", "severity"])
MEMO_BYTES = Gauge(f"{_PREFIX}_memo_bytes", "The size of each memo.", ["memo"])
MEMO_LOOKUPS = Counter(f"{_PREFIX}_memo_lookups", "Lookups in each memo.", ["memo", "result"])
POLICY_VALID = Gauge(f"{_PREFIX}_policy_valid", "0 while the administrator's file is broken.")
