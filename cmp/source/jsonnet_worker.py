"""The program that evaluates one Jsonnet file: a JSON request on stdin, the value and the files that it read on stdout.

It imports nothing of the package, so that it runs with no environment at all.
"""

import importlib
import json
import os
import sys
from pathlib import Path


def main() -> None:
    request = json.load(sys.stdin)
    sys.path.append(request["library"])
    inputs = set()

    def load(folder: str, name: str) -> tuple[str, bytes]:
        for base in (folder, *request["search"]):
            path = os.path.normpath(Path(base, name))
            real = Path(os.path.realpath(path))
            inside = real.is_relative_to(request["root"])
            if inside:
                inputs.add(str(real))
            if inside and real.is_file():
                return path, real.read_bytes()
        raise RuntimeError("there is no such file inside the repository")

    try:
        text = Path(request["file"]).read_text(encoding="utf-8-sig")
        jsonnet = importlib.import_module("_jsonnet")
        value = jsonnet.evaluate_snippet(request["file"], text, import_callback=load, **request["arguments"])
    except (RuntimeError, ValueError) as error:
        sys.exit(str(error).replace(request["root"].rstrip("/") + "/", "") if request["root"] != "/" else str(error))
    json.dump({"value": json.loads(value), "inputs": sorted(inputs)}, sys.stdout)


if __name__ == "__main__":
    main()
