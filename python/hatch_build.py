"""Builds the binary for the wheel, which installs it as the command `genbound`."""

import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BinaryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        checkout = Path(self.root).parent
        if not (checkout / "go.mod").exists() or not shutil.which("go"):
            raise RuntimeError("building genbound needs its whole repository, Go 1.26 and a C compiler")
        subprocess.run([checkout / "scripts/build"], check=True)
        build_data["shared_scripts"][str(checkout / "bin/genbound")] = "genbound"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
