#!/usr/bin/env python3
"""Fails if a declaration that is public in the baseline is now only `package`, which the API digester does not report.

usage: hidden-declarations.py FOLDER-OF-THE-BASELINE'S-DUMPS FOLDER-OF-TODAY'S-DUMPS
"""
import json
import sys
from pathlib import Path


def declarations(node, owner="", is_hidden=False):
    """Yields the identity, name and visibility of each declaration and accessor."""
    for child in node.get("children", []) + node.get("accessors", []):
        if "usr" not in child or "declKind" not in child:
            continue
        name = f"{owner}{child['printedName']}"
        hidden = is_hidden or child.get("isInternal", False)
        yield child["usr"], name, not hidden
        yield from declarations(child, f"{name}.", hidden)


def public(dump):
    return {usr: name for usr, name, is_public in declarations(json.loads(dump.read_text())["ABIRoot"]) if is_public}


def main():
    compared, lost = 0, []
    for dump in sorted(Path(sys.argv[1]).glob("*.json")):
        today = Path(sys.argv[2], dump.name)
        before = public(dump)
        known = {usr for usr, _, _ in declarations(json.loads(today.read_text())["ABIRoot"])}
        compared += len(before)
        lost += [f"{dump.stem}: {before[usr]}" for usr in (before.keys() & known) - public(today).keys()]
    if not compared:
        sys.exit("The baseline has no public declaration to compare.")
    if lost:
        sys.exit("\n".join(["These are no longer public:"] + sorted(lost)))
    print(f"None of the baseline's {compared} public declarations has become a package one.")


main()
