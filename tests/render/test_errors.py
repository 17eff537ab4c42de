from pathlib import Path

import pytest
import yaml

from tests.harness.repository import write_files
from tests.harness.tools import require

CASES = yaml.safe_load(Path(__file__).with_name("errors.yaml").read_text())


@pytest.mark.parametrize("name", CASES)
def test_an_error_is_this_message_and_nothing_else(name, cmp, tmp_path):
    case, folder = CASES[name], tmp_path / "app"
    if "chart/Chart.yaml" in case["files"]:
        require("helm")
    folder.mkdir()
    write_files(folder, case["files"])
    result = cmp("render", *case["arguments"].split(), "--report", "report.json", cwd=folder)
    assert (result.status, result.stdout, result.stderr.replace(f"{folder}/", "")) == (2, "", case["stderr"])
    assert not (folder / "report.json").exists()
