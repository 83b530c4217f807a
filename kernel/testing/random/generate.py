"""Makes small random programs in kernel C. Each depends only on its number.

A program keeps to a few themes, variables and locks. Then its threads do meet,
and one conflict is seldom covered up by another.
"""

import random
import re
from collections.abc import Iterable
from typing import TypeVar

import themes
from shapes import SHAPES, Shape

T = TypeVar("T")

# These take turns to lead a program, so that even a few programs have them all.
LEADING_THEMES = [*themes.THEMES, "locks", "sections", "trylock", "loops", "heap"]
# One in so many programs has a shape instead.
SHAPE_PERIOD = 5
# From here on, each program is led by one of the handlers' themes.
FIRST_WITH_HANDLERS = 100_000
# And from here on, by barriers.
FIRST_WITH_BARRIERS = 200_000
ALL_THEMES = themes.THEMES | themes.HANDLER_THEMES | {"barriers": themes.BARRIERS}


class Program:
    def __init__(self, number: int) -> None:
        self.number = number
        self.random = random.Random(number)
        self.definitions: list[str] = []
        self.choices = 0
        self.room = 0  # For statements within statements.

        turn, phase = divmod(number, SHAPE_PERIOD)
        self.shape = SHAPES[turn % len(SHAPES)] if phase == 0 else None
        self.themes = [LEADING_THEMES[(number - turn) % len(LEADING_THEMES)]]
        self.themes += self.random.sample(LEADING_THEMES, self.pick([0, 0, 1, 1, 2]))
        self.plain_share = (
            0 if self.themes[0] == "sections" else self.pick([0.1, 0.3, 0.5])
        )
        self.locks = self.pick(
            themes.LOCKS[2:] if self.has("nesting") else themes.LOCKS
        )
        self.variables = self.pick(themes.VARIABLES)
        if self.has("fields"):
            self.variables = self.random.sample(themes.FIELDS, 3)
        elif self.has("overlaps"):
            self.variables = self.random.sample(themes.OVERLAPS, 3)
        elif self.has("heap") or self.has("references"):
            self.variables = self.pick([self.variables, themes.HEAP_VARIABLES])
            self.locks = self.pick([self.locks, themes.HEAP_LOCKS])
        self.work_count = self.pick([1, 1, 2]) if self.has("work") else 0
        if self.shape is not None:
            self.themes = ["plain", self.pick(["locks", "choices", "loops", "trylock"])]
            self.locks = self.pick(themes.LOCKS[:2])
            self.work_count = 0
        if number >= FIRST_WITH_BARRIERS:
            self.shape = None
            self.themes = ["barriers", "barriers", "barriers", self.themes[0]]
            self.variables = ["x", "y", "z"]
            self.plain_share = 0.1
        elif number >= FIRST_WITH_HANDLERS:
            leaders = list(themes.HANDLER_THEMES)
            self.shape = None
            self.themes = [leaders[number % len(leaders)]] * 2
            self.themes.append(self.pick(["locks", "completions", "loops", "timers"]))
            self.plain_share = 0.3
            self.work_count = self.pick([1, 1, 2])
        self.queue = self.pick(["system_wq", "ordered"])

    def has(self, theme: str) -> bool:
        return theme in self.themes

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, options: list[T]) -> T:
        return self.random.choice(options)

    def draw(self, weights: dict[str, int]) -> str:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def fill(self, template: str) -> str:
        self.choices += 1
        lock = self.pick(self.locks)
        other = self.pick([one for one in self.locks if one != lock] or [lock])
        holes = {
            "v": self.pick(self.variables),
            "w": self.pick(self.variables),
            "k": self.pick(["1", "1", "2"]),
            "j": self.pick(["0", "1", "2"]),
            "lock": lock.lock,
            "unlock": lock.unlock,
            "try": lock.attempt,
            "held": lock.is_held,
            "reset": lock.reset,
            "lock2": other.lock,
            "try2": other.attempt,
            "unlock2": other.unlock,
            "work": f"works[{self.random.randrange(self.work_count or 1)}]",
            "queue": self.queue,
            "name": f'"choice{self.choices}"',
        }

        def text_of(hole: re.Match[str]) -> str:
            if hole[1] == "S":
                return self.statement(is_inner=True)
            if hole[1] == "handler":
                return str(self.random.randrange(self.work_count))
            if hole[1] == "Q":
                return self.fill(self.pick(themes.REPEATABLE))
            return holes[hole[1]]

        return re.sub(r"\$(\w+)", text_of, template)

    def new_name(self) -> str:
        return f"p{self.number}_{len(self.definitions)}"

    def call_of(self, body: str, head: str = "STATEMENT({})") -> str:
        name = self.new_name()
        self.definitions.append(f"{head.format(name)} {{ {body} }}")
        return f"{name}(seen);"

    def statement(self, is_inner: bool = False) -> str:
        is_plain = self.chance(0.75 if is_inner else self.plain_share)
        weights = ALL_THEMES["plain" if is_plain else self.pick(self.themes)]
        self.room -= 1
        if self.room < 0 and is_inner:
            weights = {"$v = $k;": 1, "see($v);": 1}
        # Without the barrier, the compiler would merge most accesses.
        return self.call_of(self.fill(self.draw(weights)) + " barrier();")

    def statements(self, size: int) -> str:
        self.room = size
        calls = []
        while self.room > 0:
            calls.append(self.statement())
            if self.plain_share > 0 and self.chance(0.2):
                calls.append(self.call_of(self.fill("see($v); barrier();")))
        return " ".join(calls)

    def lending(self) -> str:
        self.room = 1
        uses = [self.fill(self.draw(themes.LENDING)) for _ in range(self.pick([1, 2]))]
        return self.call_of(
            "struct frame frame; memset(&frame, 0, offsetof(struct frame, padding)); "
            "init_completion(&frame.done); WRITE_ONCE(lent, &frame); "
            + " barrier(); ".join(uses)
            + self.pick(["", " WRITE_ONCE(lent, NULL);"]),
            head="static noinline void {}(u32* seen)",
        )

    def routine(self, body: str) -> str:
        name = self.new_name()
        self.definitions.append(f"ROUTINE({name}, {body})")
        return name

    def work(self) -> str:
        # A work item that queues work could count for ever.
        everything = self.themes
        self.themes = [
            theme
            for theme in everything
            if theme not in ["work", *themes.HANDLER_THEMES]
        ] or ["plain"]
        body = self.statements(self.pick([1, 2]))
        self.themes = everything
        last = self.pick(["", "", "", "flush_work(&$work.work);"])
        if self.chance(0.1):
            body, last = "", "$Q if (!$v) queue_work($queue, &$work.work);"
        if self.has("timers") and self.chance(0.2):
            body, last = "", "$Q if (!$v) mod_timer(&timers[$handler], jiffies + 1);"
        return self.routine(body + self.fill(last))

    def following(self, outline: str, strays: float) -> str:
        calls = [
            self.call_of(self.fill(one) + " barrier();") for one in outline.split(" | ")
        ]
        if self.chance(strays):
            calls.insert(self.random.randint(0, len(calls)), self.statements(1))
        return self.routine(" ".join(calls))

    def shaped_routines(self, shape: Shape) -> tuple[list[str], list[str]]:
        # The first program of each shape has nothing else in it.
        strays = 0.0 if self.is_first_of_shape() else 0.5
        threads = [self.following(outline, strays) for outline in shape.threads]
        if self.chance(strays / 2):
            threads.append(self.routine(self.statements(2)))
        if shape.daemons == 0:
            self.random.shuffle(threads)
        return threads, [self.following(shape.work, 0)] if shape.work else []

    def is_first_of_shape(self) -> bool:
        return self.shape is not None and self.number < SHAPE_PERIOD * len(SHAPES)

    def free_routines(self) -> tuple[list[str], list[str]]:
        helpers = self.work_count + self.has("kthread")
        count = 3 if helpers == 0 and self.chance(0.3) else 2
        sizes = [1, 2, 3, 4, 5] if count + helpers == 2 else [1, 1, 2, 2, 3]
        if count + helpers == 2 and self.chance(0.1):
            sizes = [4, 5, 6]
        bodies = [self.statements(self.pick(sizes)) for _ in range(count)]
        if self.has("stack"):
            bodies[0] = self.lending() + self.pick(["", self.statements(1)])
        threads = [self.routine(body) for body in bodies]
        return threads, [self.work() for _ in range(self.work_count)]

    def text(self) -> str:
        threads, works = (
            self.shaped_routines(self.shape) if self.shape else self.free_routines()
        )
        is_bare = self.is_first_of_shape()
        has_daemon = not is_bare and self.chance(0.4 if self.has("loops") else 0.1)
        daemons = max(int(has_daemon), self.shape.daemons if self.shape else 0)
        members = {
            "number": str(self.number),
            "setting": f'"program={self.number}"',
            "threads": "{" + ", ".join(threads) + "}",
            "works": "{" + ", ".join(works) + "}",
            "daemons": str(daemons),
            "is_rare": str(int(self.chance(0.2))),
        }
        if self.has("kthread"):
            members["kthread"] = self.routine(self.fill(self.draw(themes.KTHREAD)))
        if is_bare or self.chance(0.75):
            # The others may be memory that no run reads.
            shown = [
                name for name in self.variables if not is_bare and self.chance(0.6)
            ]
            members["epilogue"] = self.routine("".join(f"see({v});" for v in shown))
        about = self.shape.name if self.shape else ", ".join(self.themes)
        values = ", ".join(f".{name} = {value}" for name, value in members.items())
        return "\n".join(
            [
                f"// Program {self.number}: {about}",
                *self.definitions,
                f"static const struct program p{self.number} = {{{values}}};\n",
            ]
        )


def source_of(numbers: Iterable[int]) -> str:
    """One C file with these programs, whose numbers must be consecutive."""
    programs = [Program(number) for number in numbers]
    table = ", ".join(f"&p{program.number}" for program in programs)
    return "\n".join(
        [
            '#include "kernel/testing/random/world.h"\n',
            *(program.text() for program in programs),
            f"const struct program* const programs[] = {{{table}}};",
            "const int program_count = ARRAY_SIZE(programs);\n",
        ]
    )
