#!/usr/bin/env python3
"""Checks a tree's litmus tests as kernel C, and those of ours.litmus.

It fails if an outcome that is marked Never is reached. It also fails if one that
is marked Sometimes is not, unless it is known to need what is not explored."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from translate import Litmus, read, source_of

HERE = Path(__file__).resolve().parent
FOLDERS = ["tools/memory-model/litmus-tests", "Documentation/litmus-tests"]
SOURCE = "litmus_tests.c"  # As the harness names it.
# docs/kernel-barriers.md says what these need.
OUT_OF_REACH = {
    "LB+poonceonces",
    "MP+polockonce+poacquiresilsil",
    "Z6.0+pooncelock+pooncelock+pombonce",
    "Z6.0+pooncerelease+poacquirerelease+fencembonceonce",
    "no-index-through-calls",
}


def reached(cqcheck: Path, tree: Path, options: list[str]) -> list[bool]:
    with tempfile.TemporaryDirectory() as out:
        words = ["check", str(HERE / "harness.c"), "--json", "--quiet", "--out", out]
        done = subprocess.run(
            [cqcheck, *words, "--kernel", tree, *options],
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode not in (0, 1):
        sys.exit(f"FAILED: exit {done.returncode}\n{done.stderr or done.stdout}")
    searches = json.loads(done.stdout)["searches"]
    for search in searches:
        broken = {cause["property"] for cause in search["causes"]}
        if not search["complete"] or broken - {"never-exists"}:
            sys.exit(f"FAILED: {search}")
    return [bool(search["causes"]) for search in searches]


def tests_in(folders: list[Path]) -> list[Litmus]:
    paths = sorted(path for folder in folders for path in folder.rglob("*.litmus"))
    return [test for path in paths for test in read(path)]


def judge(title: str, tests: list[Litmus], results: list[bool]) -> bool:
    is_right = bool(tests)
    for test, is_reached in zip(tests, results, strict=True):
        is_due = test.result == "Sometimes" and test.name not in OUT_OF_REACH
        if is_reached != is_due:
            print(f"FAILED: {test.name} is {'' if is_reached else 'not '}reached")
            is_right = False
    for result in ("Never", "Sometimes"):
        some = [
            seen
            for test, seen in zip(tests, results, strict=True)
            if test.result == result
        ]
        print(f"{title}: {sum(some)} of {len(some)} marked {result} are reached")
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cqcheck", type=Path)
    parser.add_argument("tree", type=Path, help=f"{SOURCE} is written there")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for cqcheck")
    given = parser.parse_args()

    theirs = tests_in([given.tree / folder for folder in FOLDERS])
    ours = tests_in([HERE])
    (given.tree / SOURCE).write_text(source_of(theirs + ours))
    results = reached(
        given.cqcheck, given.tree, ["--set=reorderings=2", *given.options]
    )
    verdicts = [
        judge("The tree's", theirs, results[: len(theirs)]),
        judge("Ours", ours, results[len(theirs) :]),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
