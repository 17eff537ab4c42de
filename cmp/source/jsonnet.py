"""Jsonnet files in a directory, evaluated by the optional `jsonnet` library.

It runs in a process of its own, because a program that never ends cannot be interrupted inside this one.
"""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from cmp.clients.files import scratch_directory
from cmp.clients.process import ProcessError
from cmp.errors import StewardError
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.source.programs import run_program
from cmp.source.redaction import without_secrets
from cmp.source.request import RenderRequest
from cmp.yamltext.emitter import dump

WORKER = Path(__file__).with_name("jsonnet_worker.py")
ARGUMENTS = {"ext_vars": "extVars", "ext_codes": "extCode", "tla_vars": "tlas", "tla_codes": "tlaCode"}


def render_jsonnet(request: RenderRequest, path: Path) -> list[Resource]:
    workspace, origin = request.workspace, request.workspace.show(path)
    library = find_spec("_jsonnet")
    if library is None or library.origin is None:
        raise StewardError(
            f"{origin} is Jsonnet, which needs a library that is not installed. "
            "Install argocd-crd-steward[jsonnet], or leave the file out with directory.exclude"
        )
    libraries = [
        workspace.resolve(f"/{name}", "the Jsonnet library")
        for name in request.parameters.get("directory.jsonnet.libs", ())
    ]
    program = {
        "library": str(Path(library.origin).parent),
        "file": str(path),
        "root": str(workspace.root or "/"),
        "search": [str(folder) for folder in (*reversed(libraries), workspace.directory)],
        "arguments": {
            argument: {
                key: request.substitute(value)
                for key, value in request.parameters.get(f"directory.jsonnet.{name}", {}).items()
            }
            for argument, name in ARGUMENTS.items()
        },
    }
    with scratch_directory() as scratch:
        command, doing = [sys.executable, "-I", "-X", "utf8", str(WORKER)], f"evaluating {origin}"
        try:
            output = run_program(
                request, command, scratch, request.environment(scratch), doing, json.dumps(program).encode()
            )
        except ProcessError as error:
            reason = without_secrets(error.stderr, request) or error
            raise StewardError(f"cannot evaluate the Jsonnet file {origin}: {reason}") from error
    answer = json.loads(output)
    request.inputs.update(map(Path, answer["inputs"]))
    values = answer["value"] if isinstance(answer["value"], list) else [answer["value"]]
    return read_manifests(b"---\n".join(map(dump, values)), f"the result of {origin}")
