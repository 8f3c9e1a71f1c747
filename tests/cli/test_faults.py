"""The reference faults, each run as a user would run it. Their README says what each key asks for."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from cases import SHARED, shared

import mechfit as mf

pytestmark = pytest.mark.slow
MECHFIT = ["-c", "import sys, mechfit.cli; sys.exit(mechfit.cli.main())"]
UNDERSTOOD = {"right", "args", "env", "script", "read", "medians", "says", "finding", "no_warning"}
UNDERSTOOD |= {"never_pass", "may_refuse", "engine", "kind", "out", "intact", "covers_or_warns", "no_number"}


def cases(folder, *kinds):
    listed = SHARED / folder / "cases.json"
    found = json.loads(listed.read_text(encoding="utf-8")) if listed.exists() else {"absent": {}}
    return [
        pytest.param(folder, case, id=name)
        for name, case in found.items()
        if "kind" not in case or case["kind"] in kinds
    ]


@pytest.mark.parametrize(
    ("source", "case"), [*cases("faults"), *cases("faults/assays", "wrong", "reading", "interval")]
)
def test_a_fault_has_its_right_outcome(source, case, tmp_path):
    folder = shutil.copytree(shared(source), tmp_path / "faults", copy_function=shutil.copyfile)
    for each in [folder, *folder.rglob("*")]:
        each.chmod(0o755)
    out = folder / case.get("out", "../out")
    assert set(case) <= UNDERSTOOD
    words = [case["script"]] if "script" in case else [*MECHFIT, *case["args"], "--out", out]
    if "kind" in case:
        words += ["--no-sweep", "--no-report"]
    done = subprocess.run(
        [sys.executable, *words], cwd=folder, env=os.environ | case.get("env", {}), capture_output=True
    )
    said = (done.stdout + done.stderr).decode(errors="replace")
    print("RESULT", "refused" if done.returncode == 2 else "ran")
    assert done.returncode in ((0, 2) if case.get("may_refuse") else (0,)), said
    assert case.get("says", "") in said
    for name in case.get("intact", ()):
        assert (folder / name).read_bytes() == shared(f"{source}/{name}").read_bytes()
    if done.returncode == 2:
        assert (done.stderr.count(b"\n"), out.exists()) == (1, "out" in case), said
    elif "args" in case:
        assert_right(mf.load(out), case)


def assert_right(result, case):
    for key, (lo, hi) in case.get("medians", {}).items():
        assert lo <= result.summary["parameters"][key]["q50"] <= hi, key
    for key, truth in case.get("covers_or_warns", {}).items():
        found = result.summary["parameters"][key]
        assert result.verdict != "pass" or found["q2.5"] <= truth <= found["q97.5"], key
    for key in case.get("no_number", ()):
        assert result.summary["parameters"][key].keys() & {"limit", "withheld"}, key
    if "read" in case:
        read = np.concatenate([np.ravel(each) for each in result.idata["observed_data"].data_vars.values()])
        assert (read.size, read.sum()) == pytest.approx(
            (case["read"]["count"], case["read"]["sum"]), abs=0.01
        )
    assert not (case.get("never_pass") and result.verdict == "pass")
    assert "finding" not in case or case["finding"] in [each.check for each in result.findings]
    assert ("warn", case.get("no_warning")) not in [(each.level, each.check) for each in result.findings]
