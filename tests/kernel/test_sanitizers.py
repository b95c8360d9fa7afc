import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.programs import needs, output_of

ROOT = Path(__file__).parents[2]
FLAGS = ["-O1", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@needs("gcc")
@pytest.mark.skipif(sys.platform != "linux", reason="preloads a library as Linux does")
def test_the_kernels_tests_pass_under_address_and_undefined_behaviour_sanitizers(tmp_path):
    package = shutil.copytree(ROOT / "src/lstmix", tmp_path / "lstmix", ignore=shutil.ignore_patterns("*.so"))
    module = package / "kernel/_native.abi3.so"
    sources = package.glob("kernel/*.c")
    output_of("gcc", *FLAGS, "-shared", "-fPIC", "-I", sysconfig.get_path("include"), *sources, "-o", module)
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path),
        "PYTHONMALLOC": "malloc",
        "LD_PRELOAD": output_of("gcc", "-print-file-name=libasan.so").strip(),
        "ASAN_OPTIONS": "detect_leaks=0",  # Python itself frees little as it exits.
    }

    def python(*arguments):
        return output_of(sys.executable, *arguments, env=environment, cwd=ROOT)

    assert python("-c", "from lstmix.kernel import native; print(native.__file__)").strip() == str(module)
    assert " passed" in python("-m", "pytest", "-qs", "-p", "no:cacheprovider", "tests/kernel/test_native.py")
