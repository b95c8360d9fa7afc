"""The build hook of both distributions. It compiles the kernel if it can, and the build goes on if not."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension

_FLAGS = ["-O3", "-std=gnu11", "-ffp-contract=fast", "-fvisibility=hidden", "-g0"]
# The stable ABI, so that one wheel serves Python 3.11 and every later one.
_PYTHON = "0x030B0000"
_TAG = "cp311-abi3"
# pip shows this name in its error. It sorts before "lstmix/", so pip stops before it has replaced any file.
_EXCLUSION = "lstmix-and-lstmix-runtime-conflict--uninstall-one-first"


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        package = (root if (root / "src").exists() else root.parent) / "src/lstmix"
        included = build_data["force_include"]
        self._scratch = Path(tempfile.mkdtemp())
        if self.target_name == "sdist":
            # The light one gets its own copy of the source, from which its wheel is then built.
            included |= _files(package, package.parents[1])
            return
        module = self._compiled(package / "kernel")
        included |= self._exclusion()
        if version == "editable":
            if module:
                (package / "kernel" / module.name).unlink(
                    missing_ok=True
                )  # A running program may have it open.
                shutil.copy(module, package / "kernel")
            return
        included |= _files(package, package.parent)
        if module:
            included[str(module)] = f"lstmix/kernel/{module.name}"
            # Hatchling's spelling is one that pip accepts: on macOS, "macosx_14_0" for version 14.5.
            platform = self.build_config.builder.get_best_matching_tag().rpartition("-")[2]
            build_data |= {"pure_python": False, "tag": f"{_TAG}-{platform}"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _exclusion(self) -> dict[str, str]:
        """The two distributions have the same files, so removing one would break the other.

        pip heeds no declared conflict. But one path cannot be both a file and a folder, so each makes it one.
        """
        note = self._scratch / "note.txt"
        note.write_text(
            "This keeps lstmix and lstmix-runtime, which have the same files, from being mixed.\n"
        )
        is_full = self.metadata.name == "lstmix"
        return {str(note): _EXCLUSION if is_full else f"{_EXCLUSION}/{note.name}"}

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


def _files(package: Path, base: Path) -> dict[str, str]:
    """Each source file's place in the archive, whose root stands for `base`."""
    return {
        str(path): path.relative_to(base).as_posix()
        for path in package.rglob("[!.]*.*")
        if "__pycache__" not in path.parts and path.suffix not in (".pyd", ".so")
    }
