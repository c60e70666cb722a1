#!/usr/bin/env python3
"""Checks that every local link of the manual leads to a file, and to a heading if it names one.

check_links.py FOLDER    with README.md and docs/
"""

import re
import sys
from pathlib import Path


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder, broken = Path(sys.argv[1]), []
    for page in [folder / "README.md", folder / "CHANGELOG.md", *sorted(folder.glob("docs/*.md"))]:
        for link in re.findall(r'(?:\]\(|src=")([^):"]+)[)"]', prose(page)):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name} links to {link}, which is not there")
    sys.exit("\n".join(broken) or None)


if __name__ == "__main__":
    main()
