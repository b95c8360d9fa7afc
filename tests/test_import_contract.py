"""`make lint` shows that the contract is kept. This shows that it can be broken."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_library_may_not_import_a_door(tmp_path):
    package = shutil.copytree(ROOT / "src/lstmix", tmp_path / "lstmix")
    doors = ["lstmix.cli", "lstmix.estimators", "lstmix.server"]
    (package / "api/leak.py").write_text("".join(f"import {door}\n" for door in doors))
    result = subprocess.run(
        [Path(sys.executable).with_name("lint-imports"), "--no-cache", "--config", ROOT / "pyproject.toml"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 1
    for door in doors:
        assert f"lstmix.api.leak -> {door}" in result.stdout
