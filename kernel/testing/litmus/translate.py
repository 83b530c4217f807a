"""Turns a litmus test into kernel C. Its threads are C already."""

import re
from dataclasses import dataclass
from pathlib import Path

HEADERS = """#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>
#include <linux/srcu.h>
#include "kernel/testing/litmus/helpers.h"
#include "kernel/testing/litmus/litmus.h"
"""
THREAD = re.compile(r"^P(\d+)\(([^)]*)\)[^{]*\{(.*?)^\}", re.MULTILINE | re.DOTALL)
REGISTER = re.compile(r"\b(\d+):(\w+)")


@dataclass
class Litmus:
    name: str
    result: str  # Never or Sometimes.
    start: dict[str, str]
    types: dict[str, str]  # Of the shared variables.
    threads: list[tuple[list[str], str]]  # The parameters and the body of each.
    condition: str


def read(path: Path) -> list[Litmus]:
    """Those of the file's tests that say Never or Sometimes."""
    parts = re.split(r"^C (\S+)$", path.read_text(), flags=re.MULTILINE)
    tests = map(parse, parts[1::2], parts[2::2])
    return [test for test in tests if test is not None]


def parse(title: str, text: str) -> Litmus | None:
    result = re.search(r"Result: (Never|Sometimes)", text)
    text = re.sub(r"\(\*\s.*?\*\)|//[^\n]*", "", text, flags=re.DOTALL)
    start = re.search(r"\{(.*?)\}", text, re.DOTALL)
    if result is None or start is None:
        return None
    test = Litmus(title, result[1], {}, {}, [], "")
    test.start = dict(re.findall(r"(\w+)\s*=\s*&?([^;]+);", start[1]))
    for _, parameters, body in THREAD.findall(text):
        pairs = re.findall(r"\s*([^,]+)\*\s*(\w+)", parameters)
        test.types.update({name: kind for kind, name in pairs})
        test.threads.append(([name for _, name in pairs], body))
    for name in test.start.values():
        if name.isidentifier():
            test.types.setdefault(name, "int")
    clauses = re.findall(r"^(?:filter|exists)\s*(\(.*\))", text, re.MULTILINE)
    test.condition = " /\\ ".join(clauses)
    return test


def value_of(test: Litmus, prefix: str, word: str) -> str:
    if word in test.types:
        return f"(long)&{prefix}{word}"
    return re.sub(r"ATOMIC_INIT", "", word)


def variable_of(test: Litmus, prefix: str, name: str) -> str:
    return prefix + name + (".counter" if "atomic_t" in test.types[name] else "")


def condition_of(test: Litmus, prefix: str) -> str:
    def equation(match: re.Match[str]) -> str:
        if register := REGISTER.fullmatch(match[1]):
            left = f"{prefix}{register[1]}_{register[2]}"
        else:
            left = "(long)" + variable_of(test, prefix, match[1])
        return f"({left} == {value_of(test, prefix, match[2])})"

    text = re.sub(r"([\w:]+)\s*=\s*(-?\w+)", equation, test.condition)
    return text.replace("/\\", "&&").replace("\\/", "||").replace("~", "!")


def functions_of(test: Litmus, prefix: str) -> list[str]:
    registers = sorted(set(REGISTER.findall(test.condition)))
    lines = [f"static {kind} {prefix}{name};" for name, kind in test.types.items()]
    lines += [f"static long {prefix}{thread}_{name};" for thread, name in registers]
    for index, (parameters, body) in enumerate(test.threads):
        lines.append(f"static void {prefix}P{index}(void) {{")
        lines += [f"{test.types[one]}* {one} = &{prefix}{one};" for one in parameters]
        # As in herd, a register that is never set is 0.
        lines.append(
            re.sub(r"^(\s*\w+ \**r\d+);", r"\1 = 0;", body, flags=re.MULTILINE)
        )
        lines += [
            f"{prefix}{index}_{name} = (long){name};"
            for thread, name in registers
            if int(thread) == index
        ]
        lines.append("}")
    lines.append(f"static void {prefix}set_up(void) {{")
    for name, kind in test.types.items():
        if "spinlock_t" in kind:
            lines.append(f"spin_lock_init(&{prefix}{name});")
        elif "srcu_struct" in kind:
            lines.append(f"init_srcu_struct(&{prefix}{name});")
        elif name in test.start:
            variable = variable_of(test, prefix, name)
            value = value_of(test, prefix, test.start[name])
            lines.append(f"{variable} = (typeof({variable})){value};")
    lines.append("}")
    condition = condition_of(test, prefix)
    return [*lines, f"static bool {prefix}exists(void) {{ return {condition}; }}"]


def source_of(tests: list[Litmus]) -> str:
    lines = [HEADERS]
    rows = []
    for number, test in enumerate(tests):
        prefix = f"t{number}_"
        lines += functions_of(test, prefix)
        threads = ", ".join(f"{prefix}P{index}" for index in range(len(test.threads)))
        rows.append(
            f'{{"test={number}", {prefix}set_up, {prefix}exists, {{{threads}}}}},'
        )
    lines += ["const struct litmus litmus_tests[] = {", *rows, "};"]
    return "\n".join([*lines, f"const int litmus_count = {len(tests)};", ""])
