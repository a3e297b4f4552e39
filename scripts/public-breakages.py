#!/usr/bin/env python3
"""Fails if the API digester, whose report is on standard input, names a public declaration.

The digester reports `package` declarations too, which no other package can use. The baseline's dumps,
in the folder given as the argument, mark those as internal. A member that they do not hold counts as its type does,
and any other name as public.
"""
import json
import re
import sys
from pathlib import Path

BREAKAGE = re.compile(r"API breakage: (\S+) (\S+)")


def collect(node, owner, is_hidden, is_public):
    """Records, by the name that the digester prints, whether any declaration of that name is public."""
    for child in node.get("children", []):
        if "declKind" not in child:
            continue
        name = f"{owner}.{child['printedName']}" if owner else child["printedName"]
        hidden = is_hidden or child.get("isInternal", False)
        is_public[name] = is_public.get(name, False) or not hidden
        for accessor in child.get("accessors", []):
            key = f"{name}.{accessor['printedName']}"
            is_public[key] = is_public.get(key, False) or not (hidden or accessor.get("isInternal", False))
        collect(child, child["printedName"], hidden, is_public)


def main():
    is_public = {}
    for dump in Path(sys.argv[1]).glob("*.json"):
        collect(json.loads(dump.read_text())["ABIRoot"], "", False, is_public)
    reported = [(line.strip(), found[2]) for line in sys.stdin if (found := BREAKAGE.search(line))]
    if not reported:
        sys.exit("The API digester failed without naming a declaration.")
    public = [line for line, name in reported if is_public.get(name, is_public.get(name.split(".")[0], True))]
    if public:
        sys.exit("\n".join(["Public API has changed:"] + public))
    print(f"No public API has changed: the {len(reported)} changes above are to package declarations.")


main()
