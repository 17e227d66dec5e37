"""Builds the wheel's native files: kymo itself, and the extension against it."""

import json
import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The oldest Python of the stable ABI that extension.h asks for.
ABI = "cp310-abi3"


class NativeFiles(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("kymotrace has native files, and can't be installed as editable")
        self.scratch = tempfile.TemporaryDirectory()
        scratch = Path(self.scratch.name)
        ready = os.environ.get("KYMO_PREFIX")
        prefix = Path(self.root, ready) if ready else self.install_kymo(scratch / "prefix")
        extension = self.compile_extension(prefix, scratch / "_native.abi3.so")

        build_data["pure_python"] = False
        build_data["tag"] = f"{ABI}-{sysconfig.get_platform().replace('-', '_')}"
        build_data["force_include"] |= {
            str(extension): f"kymotrace/{extension.name}",
            str(prefix / "lib/libkymo.so.0"): "kymotrace/lib/libkymo.so.0",
            str(prefix / "bin/kymo"): "kymotrace/bin/kymo",
        }
        # A second copy, since a wheel holds no links, and a Python script that started the first would change the
        # signals and the locale that `kymo run` passes on.
        build_data["shared_scripts"] = {str(prefix / "bin/kymo"): "kymo"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
        shutil.rmtree(Path(__file__).with_name("__pycache__"), ignore_errors=True)

    def install_kymo(self, prefix: Path) -> Path:
        build = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
        messages = subprocess.run(build, cwd=self.root, stdout=subprocess.PIPE, check=True).stdout
        (kymo,) = filter(None, (json.loads(line).get("executable") for line in messages.splitlines()))
        subprocess.run([kymo, "install", "--prefix", prefix], check=True)
        return prefix

    def compile_extension(self, prefix: Path, output: Path) -> Path:
        compiler = shlex.split(os.environ.get("CC", "cc"))
        flags = ["-shared", "-fPIC", "-O2", "-fno-plt", "-fvisibility=hidden", "-Wall", "-Wextra"]
        # Only for kymo's own checks: a newer compiler's warning must not break a user's install.
        flags += ["-Werror"] if "KYMO_PREFIX" in os.environ else []
        headers = ["-isystem", sysconfig.get_path("include"), f"-I{prefix}/include"]
        sources = sorted(Path(self.root, "bindings/python/extension").glob("*.c"))
        # Linked by its soname, so a process that has a libkymo already keeps that one, and later libraries get this.
        library = [f"-L{prefix}/lib", "-lkymo", "-ldl", "-Wl,-rpath,$ORIGIN/lib"]
        subprocess.run([*compiler, *flags, *headers, *sources, "-o", output, *library], check=True)
        return output
