"""Usage: python -m tests.fuzz TARGET [LIBFUZZER FLAGS]"""

import sys

import atheris

from tests.harness.tools import TOOLS

with atheris.instrument_imports(include=["cmp"]):
    from tests.fuzz.seeds import SEEDS
    from tests.fuzz.targets import TARGETS

program, name, *flags = sys.argv
folder = TOOLS / "fuzz" / name
folder.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(SEEDS[name]):
    (folder / f"seed-{number}").write_bytes(seed)
atheris.Setup([program, str(folder), f"-artifact_prefix={folder}-", *flags], TARGETS[name])
atheris.Fuzz()
