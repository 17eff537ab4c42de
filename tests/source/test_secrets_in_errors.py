"""Helm and Kustomize quote their input when they fail. No value of a Secret gets through, and the cause does."""

import pytest

from tests.harness.parts import chart
from tests.harness.repository import write_files
from tests.harness.tools import require

VALUE = "correct-horse"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
FAILS = chart('{{ fail (printf "cannot use %s at level error" .Values.db.dsn) }}')


def kustomization(text, **files):
    return {"kustomization.yaml": text, "db.yaml": SECRET, **files}


def patch(text, target=""):
    return kustomization(
        f"resources: [db.yaml]\npatches:\n- patch: |\n    {text.replace(chr(10), chr(10) + '    ')}\n{target}"
    )


CASES = {
    "a patch that does not parse": (patch(f"{SECRET}stringData:\n  a: {VALUE}\n   b: c"), [], "unable to parse"),
    "a JSON patch": (
        patch(f"- op: add\n  path: /stringData/a\n  value: {VALUE}\n    b: c", "  target: {kind: Secret}"),
        [],
        "unable to parse",
    ),
    "a literal with no key": (
        kustomization(f"secretGenerator: [{{name: db, literals: [a=b, {VALUE}]}}]"),
        [],
        "literal",
    ),
    "an object with no name": (
        kustomization("resources: [x.yaml]", **{"x.yaml": f"kind: Secret\nstringData: [{VALUE}\n"}),
        [],
        "x.yaml",
    ),
    "a chart's own message": ({**FAILS, "values.yaml": f"level: error\ndb: {{dsn: {VALUE}}}"}, [], "at level error"),
    "a values file": ({**FAILS, "prod.yaml": f'db:\n  dsn: "{VALUE}" # ours'}, ["-f", "prod.yaml"], "cannot use"),
    "a parameter": (FAILS, ["--param", f"helm.parameters=db.dsn={VALUE}"], "cannot use"),
    "a comma in --set": (FAILS, ["--set", f"db.dsn=a,{VALUE}"], "has no value"),
    "a schema": (
        {**FAILS, "values.schema.json": '{"properties": {"dsn": {"pattern": "^postgres"}}}'},
        ["--param", f"helm.values=dsn: {VALUE}"],
        "^postgres",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_error_names_the_cause_and_not_the_value(name, cmp, tmp_path, helm4):
    require("kustomize")
    files, flags, cause = CASES[name]
    result = cmp("render", *flags, cwd=write_files(tmp_path, files))
    assert (result.status, cause in result.stderr, VALUE[:7] in result.stderr) == (2, True, False), result.stderr
