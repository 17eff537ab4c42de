"""Reads from Argo CD's source which kinds it has a health check for."""

import re
from pathlib import Path

from tests.harness import driver


def checked_kinds() -> dict[str, list[str]]:
    """By API group. Both may be globs, as Argo CD reads an underscore in a script's folder as a wildcard."""
    scripts = (driver.argo_cd_source() / "resource_customizations").glob("*/*/health.lua")
    found = {(path.parts[-3].replace("_", "*"), path.parts[-2].replace("_", "*")) for path in scripts}
    found |= _built_in(driver.module_source("github.com/argoproj/argo-cd/gitops-engine/v3"))
    return {group: sorted(kind for each, kind in found if each == group) for group in sorted(dict(found))}


def _built_in(engine: Path) -> set[tuple[str, str]]:
    constants = dict(re.findall(r'(\w+Kind)\s+= "(\w+)"', (engine / "pkg/utils/kube/kube.go").read_text()))
    switch = (engine / "pkg/health/health.go").read_text().partition("func GetHealthCheckFunc")[2]
    return {
        (group, constants.get(constant, literal))
        for group, body in re.findall(r'\n\tcase "([^"]*)":(.*?)(?=\n\tcase |\n}\n)', switch, re.DOTALL)
        for constant, literal in re.findall(r'kube\.(\w+Kind)|== "(\w+)"', body)
    }
