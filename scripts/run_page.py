#!/usr/bin/env python3
"""Runs the code of a page of the manual in order, in an empty folder, as a reader would.

run_page.py PAGE LANGUAGE...    with the languages sh and python

The blocks of Python share their names. The commands beside this interpreter come first on the path.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    page, *languages = sys.argv[1:]
    blocks = re.findall(rf"^```({'|'.join(languages)})\n(.*?)^```$", Path(page).read_text("utf-8"), re.M | re.S)
    if {language for language, _ in blocks} != set(languages):
        sys.exit(f"{page} lacks code in one of {languages}")
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    names: dict[str, object] = {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for language, code in blocks:
            print(code, flush=True)
            if language == "sh":
                subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
            else:
                exec(code, names)


if __name__ == "__main__":
    main()
