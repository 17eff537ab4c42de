"""The gate's program: waits until kinds are served, with the fields in use, and their objects would be admitted.

It runs as `python3 -c THIS_FILE ARGUMENT`, so it imports only the standard library. It always exits 0: Argo CD's own
apply then shows any error, and can retry, whereas a failed Job is never run again.
"""

import contextlib
import http.client
import json
import math
import os
import re
import signal
import socket
import ssl
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict
from urllib.parse import quote

SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
PAUSE = 0.2
LONGEST_PAUSE = 1.0
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

# Seconds to put up with each cause that may never go away. Any other is waited for until the timeout.
PATIENCE = {
    "refusal": 5,  # a new role or schema takes a moment to reach the API server
    "no connection": 30,
    "not applied": 60,
    "unknown field": 60,  # an older CRD that the operator is about to update, or a typo
}


class Awaited(TypedDict):
    """A Deployment or a webhook configuration. `revision` changes with its pods, and so renames the Job.

    `needsCa` marks an injector, which lets pods through unchanged until it has its CA.
    """

    name: str
    path: str
    revision: str
    needsCa: bool


class KindCheck(TypedDict):
    """`fields` merges the kind's objects, without their values. `objects` are dry-run."""

    apiVersion: str
    kind: str
    provider: str
    fields: dict[str, Any]
    objects: list[dict[str, Any]]


class ServiceCheck(TypedDict):
    """Another app's webhook or injector. With `isProof`, no dry run follows that could show it to be up."""

    name: str
    address: str
    isProof: bool


class ObjectCheck(TypedDict):
    name: str
    path: str
    condition: str


class Argument(TypedDict):
    """`namespace` is for the objects that name none. With `untilReady`, no answer counts before the pods are ready.

    A gate that waits for another app has a `provider`, and finds the objects to dry-run in the variable DRY_RUNS.
    """

    timeout: int
    namespace: str
    untilReady: bool
    awaited: list[Awaited]
    kinds: list[KindCheck]
    provider: NotRequired[str]
    services: NotRequired[list[ServiceCheck]]
    objects: NotRequired[list[ObjectCheck]]


class Missing(Exception):
    """What a check did not find. `cause` is a key of PATIENCE, or empty."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class Reply(NamedTuple):
    status: int
    body: dict[str, Any]

    @property
    def message(self) -> str:
        return str(self.body.get("message") or f"HTTP {self.status}")


class ApiServer:
    def __init__(self, account: Path) -> None:
        self._account = account
        self._address = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
        # Not the default context: from Python 3.13 that rejects the CAs of older clusters, which kubectl accepts.
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        self._tls.load_verify_locations(account / "ca.crt")
        self._has_answered = False

    def get(self, path: str, accept: str = "application/json") -> Reply:
        return self._request("GET", path, None, accept)

    def dry_run(self, path: str, item: dict[str, Any]) -> Reply:
        """A server-side apply: unlike a POST it names the object, so RBAC can limit it to that one."""
        # The server reads it as YAML, which has no surrogate pairs and bans some other characters unescaped.
        text = re.sub(r"[\x7f-\uffff]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(item, ensure_ascii=False))
        return self._request("PATCH", f"{path}?dryRun=All&force=true&fieldManager=crd-steward", text.encode())

    def _request(self, method: str, path: str, body: bytes | None, accept: str = "application/json") -> Reply:
        """Each has a connection of its own, so that a load balancer spreads them over the API servers."""
        headers = {
            "Authorization": f"Bearer {(self._account / 'token').read_text().strip()}",
            "Accept": accept,
            "Content-Type": "application/apply-patch+yaml",
        }
        connection = http.client.HTTPSConnection(*self._address, timeout=15, context=self._tls)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            status, text = response.status, response.read().decode(errors="replace")
        except (OSError, http.client.HTTPException) as error:
            if self._has_answered:
                raise Missing(f"the API server did not answer: {error}") from error
            message = f"cannot reach the API server: {error}. If a NetworkPolicy is in the way, set gate.networkPolicy"
            raise Missing(message, "no connection") from error
        finally:
            connection.close()
        self._has_answered = True
        try:
            return Reply(status, dict(json.loads(text)))
        except (TypeError, ValueError):
            return Reply(status, {"message": text.strip()})


def check_awaited(api: ApiServer, awaited: Awaited, argument: Argument) -> None:
    """A dry run proves nothing before the webhook is registered, or while the operator's old pods answer it.

    A new Deployment has no old pods. Argo CD waits for it anyway, so the gate need not outlast it.
    """
    reply = api.get(awaited["path"])
    if reply.status != 200:
        raise Missing(reply.message, "not applied" if reply.status == 404 else cause_of(reply))
    clients = (each["clientConfig"] for each in reply.body.get("webhooks", ()))
    if awaited["needsCa"] and any("service" in each and not each.get("caBundle") for each in clients):
        raise Missing("its CA is not injected", "not applied")
    if reply.body["kind"] == "Deployment" and not is_rolled_out(reply.body):
        with contextlib.suppress(Missing):
            if reply.body["metadata"]["generation"] == 1 and not argument["untilReady"]:
                for kind in argument["kinds"]:
                    check_kind(api, kind)
                return
        raise Missing("it is not rolled out")


def is_rolled_out(deployment: dict[str, Any]) -> bool:
    status = deployment.get("status", {})
    counts = {status.get(count, 0) for count in ("replicas", "updatedReplicas", "availableReplicas")}
    is_seen = status.get("observedGeneration", 0) >= deployment["metadata"]["generation"]
    return bool(is_seen and counts == {deployment["spec"]["replicas"]})


def check_service(service: ServiceCheck) -> None:
    """Passes once a TLS server answers there. Nothing is sent to it, so its certificate does not matter."""
    host, _, port = service["address"].rpartition(":")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    try:
        with socket.create_connection((host, int(port)), timeout=3) as connection:
            tls.wrap_socket(connection, server_hostname=host).close()
    except OSError as error:
        if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
            return  # such as a demand for the API server's certificate
        # A Service that is missing, or has no ready pod, says so. Silence is most likely a NetworkPolicy.
        is_silent = isinstance(error, TimeoutError) or error.errno == socket.EAI_AGAIN
        cause = "not applied" if is_silent else ""
        raise Missing(f"it does not answer: {error}", cause if service["isProof"] else "no connection") from error


def check_object(api: ApiServer, item: ObjectCheck) -> None:
    """Unless a condition counts, only the metadata is asked for, so that no Secret's value is ever read."""
    reply = api.get(item["path"], "application/json" if item["condition"] else METADATA_ONLY)
    if reply.status != 200:
        raise Missing(reply.message, "" if reply.status == 404 else cause_of(reply))
    conditions = (reply.body.get("status") or {}).get("conditions") or ()
    if item["condition"] and (item["condition"], "True") not in ((it["type"], it["status"]) for it in conditions):
        raise Missing(f"it is not {item['condition']}")


def check_served(api: ApiServer, kind: KindCheck) -> dict[str, Any]:
    """Returns the kind's entry in discovery, which any account may read. A group alone means any of its versions."""
    reply = api.get(f"/apis/{quote(kind['apiVersion'])}")
    for version in reply.body.get("versions") or ():
        with contextlib.suppress(Missing):
            return check_served(api, {**kind, "apiVersion": version["groupVersion"]})
    for resource in reply.body.get("resources") or ():
        if resource["kind"] == kind["kind"] and "/" not in resource["name"]:
            return dict(resource)
    if reply.status in (200, 404):
        raise Missing("the kind is not served")
    raise Missing(f"discovery failed: {reply.message}", cause_of(reply))


def check_kind(api: ApiServer, kind: KindCheck) -> None:
    check_served(api, kind)
    if kind["fields"]:
        unknown: list[str] = []
        prune(kind["fields"], schema_of(api, kind), "", unknown)
        if unknown:
            raise Missing(f"its schema lacks {', '.join(unknown)}", "unknown field")


def schema_of(api: ApiServer, kind: KindCheck) -> dict[str, Any]:
    group, _, version = kind["apiVersion"].partition("/")
    reply = api.get(f"/openapi/v3/apis/{quote(kind['apiVersion'])}")
    for schema in reply.body.get("components", {}).get("schemas", {}).values():
        for each in schema.get("x-kubernetes-group-version-kind", ()):
            if (each["group"], each["version"], each["kind"]) == (group, version, kind["kind"]):
                return dict(schema)
    raise Missing("its OpenAPI schema is not published", "refusal")


def prune(value: Any, schema: Any, path: str, unknown: list[str]) -> Any:
    """Returns `value` without the fields that the API server would drop, and adds their paths to `unknown`."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, list):
        return [prune(item, schema.get("items"), f"{path}[]", unknown) for item in value]
    if not isinstance(value, dict) or schema.get("type") != "object":
        return value
    others = schema.get("additionalProperties", schema.get("x-kubernetes-preserve-unknown-fields", False))
    kept = {}
    for name, item in value.items():
        field = schema.get("properties", {}).get(name, others)
        if field is False:
            unknown.append(f"{path}.{name}")
        else:
            kept[name] = prune(item, field, f"{path}.{name}", unknown)
    return kept


def check_admitted(api: ApiServer, kind: KindCheck, item: dict[str, Any], argument: Argument) -> None:
    resource = check_served(api, kind)
    metadata = dict(item["metadata"])
    namespace = metadata.pop("namespace", "") or argument["namespace"]
    scope = ["namespaces", namespace] if resource["namespaced"] else []
    parts = [*kind["apiVersion"].split("/"), *scope, resource["name"], metadata["name"]]
    path, item = "/apis/" + "/".join(quote(part, safe="") for part in parts), {**item, "metadata": metadata}
    reply = api.dry_run(path, item)
    if "field not declared in schema" in reply.message:
        # Client-side apply lets a stray field by, and the webhook has not been asked yet.
        reply = api.dry_run(path, prune(item, schema_of(api, kind), "", []))
    if reply.status == 403 and " cannot " in reply.message and "system:serviceaccount:" in reply.message:
        raise Missing("no rights for a dry run, as in a self-heal, so only discovery was checked", "refusal")
    # Another app's webhook only has to answer. What it says of the object is for Argo CD to show.
    if reply.status >= 300 and not ("provider" in argument and "denied the request" in reply.message):
        raise Missing(reply.message, cause_of(reply))


def cause_of(reply: Reply) -> str:
    """Tells a real refusal from a server that is not up yet. A webhook may deny with any status."""
    is_verdict = "denied the request" in reply.message or "failed to create typed patch" in reply.message
    return "refusal" if is_verdict or (reply.status < 500 and reply.status not in (409, 429)) else ""


class Waiter:
    def __init__(self, timeout: float, first_pause: float) -> None:
        self.given_up: dict[str, Missing] = {}
        self._first_pause = first_pause
        self._started = time.monotonic()
        self._deadline = self._started + timeout
        self._first_seen: dict[str, float] = {}
        self._logged: set[str] = set()

    def wait(self, checks: dict[str, Callable[[], object]]) -> None:
        """Returns when all have passed twice in a row, or are given up. One pass may be luck among replicas."""
        self._first_seen.clear()
        passes = 0
        while passes < 2 and (left := [name for name in checks if name not in self.given_up]):
            time.sleep(PAUSE if passes else 0)
            at_once = [self._until_passed(name, checks[name]) for name in left]
            passes = passes + 1 if all(at_once) else 1

    def look_again(self, checks: dict[str, Callable[[], object]]) -> None:
        """Takes back those that were given up, if they pass now."""
        for name in sorted(checks.keys() & self.given_up.keys()):
            with contextlib.suppress(Missing):
                checks[name]()
                del self.given_up[name]
                self.log(f"{name} is there")

    def stop_waiting(self) -> None:
        self._deadline = time.monotonic()

    def log(self, line: str) -> None:
        if line not in self._logged:
            self._logged.add(line)
            print(f"{time.monotonic() - self._started:5.1f}s {line}", flush=True)

    def _until_passed(self, name: str, check: Callable[[], object]) -> bool:
        """Returns whether the first try passed."""
        is_first = True
        while True:
            try:
                check()
                return is_first
            except Missing as missing:
                now = time.monotonic()
                since = self._first_seen.setdefault(missing.cause, now)
                if now >= min(self._deadline, since + PATIENCE.get(missing.cause, math.inf)):
                    self.given_up[name] = missing
                    return is_first
                self.log(f"waiting for {name}: {missing}")
            is_first = False
            time.sleep(min(self._first_pause + (time.monotonic() - self._started) / 60, LONGEST_PAUSE))


def run(argument: Argument, api: ApiServer) -> None:
    for item in json.loads(os.environ.get("DRY_RUNS", "[]")):
        for kind in argument["kinds"]:
            kind["objects"] += [item] * (item["apiVersion"] == kind["apiVersion"] and item["kind"] == kind["kind"])
    # On a cold cluster every consumer asks at once, while the API server is busy with what they wait for.
    waiter = Waiter(argument["timeout"], LONGEST_PAUSE if "provider" in argument else PAUSE)
    waiter.wait({each["name"]: partial(check_awaited, api, each, argument) for each in argument["awaited"]})
    if any(missing.cause != "refusal" for missing in waiter.given_up.values()):
        waiter.stop_waiting()  # the rest is only looked at, to be named
    kinds = {f"{each['kind']} ({each['apiVersion']}, from {each['provider']})": each for each in argument["kinds"]}
    waiter.wait({name: partial(check_kind, api, kind) for name, kind in kinds.items()})

    source = f"(from {argument.get('provider')})"
    others = {f"{each['name']} {source}": partial(check_service, each) for each in argument.get("services", ())}
    others |= {f"{each['name']} {source}": partial(check_object, api, each) for each in argument.get("objects", ())}
    waiter.wait({**others})
    for name in others:
        if name not in waiter.given_up:
            waiter.log(f"{name} is there")

    dry_runs: dict[str, Callable[[], object]] = {}
    for name, kind in kinds.items():
        if name in waiter.given_up and waiter.given_up[name].cause not in ("unknown field", "refusal"):
            continue
        waiter.log(f"{name} is served" + ("" if kind["objects"] else "; it has no dry run, so only discovery counts"))
        for item in kind["objects"]:
            place = "/".join(filter(None, (item["metadata"].get("namespace"), item["metadata"]["name"])))
            dry_runs[f"{place} of {name}"] = partial(check_admitted, api, kind, item, argument)
    waiter.wait(dry_runs)
    waiter.look_again({**others})  # a webhook that was slow to start has answered the dry runs since

    for name in dry_runs:
        if name not in waiter.given_up:
            waiter.log(f"{name} {'got an answer' if 'provider' in argument else 'would be admitted'}")
    for name, missing in waiter.given_up.items():
        waiter.log(f"gave up on {name}: {missing}")
    waiter.log("the sync goes on; Argo CD's own apply will show any error" if waiter.given_up else "all is ready")


def main(argument: str, account: str = SERVICE_ACCOUNT) -> None:
    try:
        run(json.loads(argument), ApiServer(Path(account)))
    except Exception:
        traceback.print_exc()
        print("the gate could not check anything more; the sync goes on")


if __name__ == "__main__":
    # A container's first process ignores this signal by default. An evicted pod fails, so that the Job replaces it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    main(*sys.argv[1:])
