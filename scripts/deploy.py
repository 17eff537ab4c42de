"""Writes the files in deploy/ that hold what the chart renders, so that both say the same. It needs helm."""

import re
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "# Written by scripts/deploy.py, from the chart.\n"
# A component copies the real image's name from the repo server.
ARGO_CD_IMAGE = "quay.io/argoproj/argocd"
FOLDERS = {"plugin": ROOT / "deploy", "proxy": ROOT / "deploy/proxy"}
_OF_A_RELEASE = re.compile(r"(?m)^(# Source: .*| +app\.kubernetes\.io/(instance|managed-by|version): .*)\n")


def rendered(sidecar: str, *templates: str) -> str:
    command = ["helm", "template", "crd-steward", str(ROOT / "charts/crd-steward"), "--namespace=argocd"]
    command += ["--kube-version=1.34.0", f"--set=sidecars={{{sidecar}}},controller.argoCdImage={ARGO_CD_IMAGE}"]
    command += [f"--show-only=templates/{name}.yaml" for name in templates]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return re.sub(r"\n+---\n", "\n---\n", _OF_A_RELEASE.sub("", text)).removeprefix("---\n")


def generated() -> dict[Path, str]:
    files = {}
    for sidecar, folder in FOLDERS.items():
        published = yaml.safe_load(rendered(sidecar, "sidecar"))["data"]
        files[folder / "argo-cd-values.yaml"] = published["argo-cd-values"]
        files[folder / "kustomize/argocd-cm-patch.yaml"] = published["argocd-cm-patch"]
        files[folder / "kustomize/repo-server-patch.yaml"] = published["repo-server-patch"]
        controller = rendered(sidecar, "controller", "controller-rbac", "controller-admission")
        files[folder / "kustomize/controller.yaml"] = controller
    files[FOLDERS["proxy"] / "kustomize/network.yaml"] = rendered("proxy", "proxy").replace(
        '  namespace: "argocd"\n', ""
    )
    files[ROOT / "deploy/extension/extension.yaml"] = rendered("proxy", "extension")
    files[ROOT / "deploy/extension/server-patch.yaml"] = published["server-patch"]
    return {path: NOTICE + re.sub(r"(?m) +$", "", text).strip() + "\n" for path, text in files.items()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
