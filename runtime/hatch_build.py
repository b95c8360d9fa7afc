"""The build hook of both distributions. It compiles the kernel if it can, and the build goes on if not."""

import shutil
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension

_FLAGS = ["-O3", "-std=gnu11", "-ffp-contract=fast", "-fvisibility=hidden", "-g0"]
# The stable ABI, so that one wheel serves Python 3.11 and every later one.
_PYTHON = "0x030B0000"
_TAG = "cp311-abi3"


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        package = (root if (root / "src").exists() else root.parent) / "src/lstmix"
        included = build_data["force_include"]
        self._scratch = Path(tempfile.mkdtemp())
        if self.config.get("adds_source"):
            # A source archive gets its own copy, from which its wheel is then built.
            base = package.parent if self.target_name == "wheel" else package.parents[1]
            included |= {str(path): path.relative_to(base).as_posix() for path in _files(package)}
        if self.target_name != "wheel" or not (module := self._compiled(package / "kernel")):
            return
        if version == "editable":
            (package / "kernel" / module.name).unlink(missing_ok=True)  # A running program may have it open.
            shutil.copy(module, package / "kernel")
        else:
            included[str(module)] = f"lstmix/kernel/{module.name}"
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data |= {"pure_python": False, "tag": f"{_TAG}-{platform}"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _compiled(self, folder: Path) -> Path | None:
        extension = Extension(
            "_native",
            sorted(map(str, folder.glob("*.c"))),
            define_macros=[("Py_LIMITED_API", _PYTHON)],
            extra_compile_args=_FLAGS,
            libraries=["m"],
            py_limited_api=True,
        )
        command = Distribution({"ext_modules": [extension]}).get_command_obj("build_ext")
        command.build_lib = command.build_temp = str(self._scratch)
        try:
            command.ensure_finalized()
            command.run()
        except Exception as error:  # Each platform has its own way of lacking a compiler.
            self.app.display_warning(f"The kernel was not compiled, so lstmix will predict slowly: {error}")
            return None
        return Path(command.get_ext_fullpath(extension.name))


def _files(package: Path) -> list[Path]:
    return [path for path in package.rglob("[!.]*.*") if path.suffix not in (".pyc", ".so")]
