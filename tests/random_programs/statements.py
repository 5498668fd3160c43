"""Builds a random program from a seed: a few arrays on one grid, then statements, loops and functions over them.

Each statement runs in NumPy as it is made, so later ones see true shapes, types and aliases.
"""

import math
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from .contract import TYPES, Unfair, execute, new_scope
from .expressions import Expressions, Shape

CELL_BREAK = "# %%"
LARGEST_EXTENT = {1: 300, 2: 45, 3: 14, 4: 6}


def indented(lines: list[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")


class Statements(Expressions):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.names_made = 0
        self.nesting = 0
        rank = self.pick({1: 3, 2: 6, 3: 3, 4: 0.5})
        largest = self.pick({3: 1, LARGEST_EXTENT[rank] // 2: 3, LARGEST_EXTENT[rank]: 5})
        self.grid = tuple(self.random.randint(1 if self.chance(0.3) else largest // 2, largest) for _ in range(rank))
        self.usual_type = self.pick({"float32": 4, "float64": 4, "int32": 1, "int64": 1, "uint8": 1})

    def fresh(self, prefix: str) -> str:
        self.names_made += 1
        return f"{prefix}{self.names_made}"

    def declaration(self) -> str:
        shape = self.grid
        if self.wild():
            shape = self.random.choice([tuple(n + self.random.randint(0, 2) for n in shape), (3, *shape)[:4]])
        dtype = self.random.choice(TYPES) if self.wild() else self.usual_type
        stride, period = self.random.choice([7, 37, 101]), self.random.choice([11, 23, 53, 251])
        values = f"np.arange({math.prod(shape)}).reshape{shape} * {stride} % {period}"
        scaled = {"f": f"({values} - 5) / {period}", "i": f"{values} - 5", "u": values, "b": f"{values} > 4"}
        return f"{self.fresh('a')} = ({scaled[np.dtype(dtype).kind]}).astype(np.{dtype})"

    def stored(self, place: str, value: str) -> str:
        """Assigns or updates. A plain name is only updated, since `=` would rebind it."""
        target = self.value(place)
        operator = self.pick({"=": 6 if place.endswith("]") else 0, "+=": 3, "-=": 1, "*=": 0.5, "/=": 0.1, "//=": 0.1})
        if target.dtype.kind == "f":
            value = f"{self.random.choice([0.1, 0.25, 0.3])} * {value}" if self.chance(0.6) else value
        elif np.result_type(target, self.value(value)) != target.dtype:
            value = self.cast(value, target.dtype.name)
        return f"{place} {operator} {value}"

    def interior(self) -> str:
        name, array = self.any_array()
        radius = self.pick({0: 1.5, 1: 6, 2: 1.5, 4: 0.5})
        margins = [(radius, radius) if self.chance(0.85) else (self.chance(0.5), self.chance(0.5)) for _ in array.shape]
        parts = [
            f"{int(low) or ''}:{-high or ''}" if extent > low + high or self.wild() else ":"
            for (low, high), extent in zip(margins, array.shape, strict=True)
        ]
        return name if set(parts) == {":"} and self.chance(0.5) else f"{name}[{', '.join(parts)}]"

    def region(self) -> str:
        if not self.wild():
            return self.interior()
        name, array = self.any_array()
        parts = [self.index(n) if self.chance(0.2) else self.window(n, self.random.randint(1, n)) for n in array.shape]
        return f"{name}[{', '.join(parts)}]"

    def shape_of(self, text: str) -> Shape:
        return tuple(np.shape(self.value(text)))

    def update(self, place: str | None = None) -> str:
        place = place or self.region()
        shape = self.shape_of(place)
        if 0 in shape:
            return self.stored(place, self.scalar())
        make = self.operand if self.chance(0.2) else self.expression
        return self.stored(place, make(shape, self.pick({0: 1, 1: 2, 2: 3, 3: 2})))

    def watched_update(self) -> str:
        """An update between a copy and an extreme of the change, as in a test for convergence."""
        place, old = self.interior(), self.fresh("w")
        name, part = place.partition("[")[0], self.random.choice(["", "", "".join(place.partition("[")[1:])])
        copying = f"{old} = {name}.copy()"
        execute(copying, self.scope)
        change = f"{self.random.choice(['np.abs', ''])}({name}{part} - {old}{part})"
        total = self.random.choice([name for name in self.scope if name[0] == "s"])
        return f"{copying}\n{self.update(place)}\n{total} += 1.0 * {change}.{self.random.choice(['max', 'min'])}()"

    def monitor(self) -> str:
        """A scalar from an array, which is added to another or ends the loop."""
        shape, total = self.shape_of(self.interior()), self.random.choice([it for it in self.scope if it[0] == "s"])
        name, array = self.any_array()
        counted, extreme = f"np.sum({self.condition(shape, 1)})", f"np.max({self.expression(shape, 1)})"
        value = self.random.choice([counted, extreme, self.element(name, array.shape)])
        if self.counters and self.chance(0.5):
            counter = self.random.choice(list(self.counters))
            return f"if {value} + {counter} > {float(self.value(value)) + self.random.randint(1, 12)}:\n    break"
        return f"{total} += 1.0 * {value}"

    def update_pair(self) -> str:
        places = [self.region(), self.region()]
        values = [self.expression(self.shape_of(place), self.random.randint(0, 2)) for place in places]
        return f"{', '.join(f'{place}[...]' if place.isalnum() else place for place in places)} = {', '.join(values)}"

    def colour(self) -> str:
        """Every other point, as a red-black sweep takes them."""
        name, array = self.any_array()
        place = f"{name}[{', '.join(f'{self.random.randint(1, 2)}:-1:2' if n > 3 else ':' for n in array.shape)}]"
        return self.stored(place, self.expression(self.shape_of(place), 2))

    def edge(self) -> str:
        name, array = self.any_array()
        axis, across = self.random.randrange(array.ndim), self.random.choice([":", ":", "1:-1"])

        def face(at: int) -> str:
            return f"{name}[{', '.join(str(at) if other == axis else across for other in range(array.ndim))}]"

        to, inward, opposite = self.random.choice([(0, 1, -2), (-1, -2, 1)])
        extrapolated = f"2 * {face(inward)} - {face(2 * inward - to)}"
        return (
            f"{face(to)} = {self.random.choice([face(inward), face(inward), face(opposite), extrapolated, '0', '1'])}"
        )

    def masked(self) -> str:
        place = self.region()
        shape = self.shape_of(place)
        mask = self.fresh("m")
        making = f"{mask} = {self.condition(shape, 1)}"
        execute(making, self.scope)
        chosen = f"np.where({mask})" if self.chance(0.2) else mask
        value = self.scalar() if self.chance(0.5) else f"{self.expression(shape, 1)}[{chosen}]"
        return f"{making}\n{self.stored(f'{place}[{chosen}]', value)}"

    def point(self) -> str:
        name, array = self.any_array()
        return self.stored(self.element(name, array.shape), self.operand((), self.random.randint(0, 2)))

    def temporary(self) -> str:
        return f"{self.fresh('w')} = {self.expression(self.shape_of(self.region()), self.random.randint(1, 2))}"

    def alias(self) -> str:
        name, _ = self.any_array()
        return f"{self.fresh('v')} = {self.random.choice([name, self.region(), self.region(), f'{name}.T'])}"

    def like(self, name: str) -> list[str]:
        model = self.arrays()[name]
        return [other for other, it in self.arrays().items() if (it.shape, it.dtype) == (model.shape, model.dtype)]

    def alike(self) -> list[str]:
        names = self.like(self.any_array()[0])
        return self.random.sample(names, min(len(names), self.random.randint(2, 3)))

    def swap(self) -> str:
        names = self.alike()
        if len(names) < 2:
            raise Unfair("nothing to swap with")
        if self.chance(0.25):
            return self.random.choice(["{} = {}.copy()", "{}[:] = {}", "{} = {}"]).format(*names)
        return f"{', '.join(names)} = {', '.join(names[1:] + names[:1])}"

    def rebind(self) -> str:
        name, array = self.any_array()
        text = f"{name} * 0.5 + 0.2 * {self.expression(array.shape, 2)}"
        if self.value(text).dtype != array.dtype and not self.wild():
            text = self.cast(f"({text})", array.dtype.name)
        return f"{name} = {text}"

    def set_scalar(self) -> str:
        known = [name for name in self.scope if name[0] == "s"]
        value = self.expression((), 2) if self.chance(0.7) else self.reduction((), 1)
        if known and self.chance(0.7):
            return f"{self.random.choice(known)} {self.random.choice(['=', '+=', '-='])} {value}"
        return f"{self.fresh('s')} = {value}"

    def block(self, forms: dict[Callable[[], str], float], most: int) -> list[str]:
        """Some statements, each tried once on the live scope."""

        def propose() -> str:
            text = self.pick(forms)()
            execute(f"for _ in [0]:\n{indented([text])}", self.scope)  # The loop gives `break` a home.
            return text

        self.nesting += 1
        try:
            return [self.retry(propose) for _ in range(self.random.randint(1, most))]
        finally:
            self.nesting -= 1

    def array_forms(self) -> dict[Callable[[], str], float]:
        simple: dict[Callable[[], str], float] = {self.update: 10, self.edge: 4, self.temporary: 2, self.swap: 2}
        simple |= {self.rebind: 1.5, self.watched_update: 1.5, self.monitor: 2.5, self.point: 1}
        rare = [self.masked, self.colour, self.update_pair, self.alias, self.set_scalar]
        nested = [self.time_loop, self.branch, self.element_loops] if self.nesting < 2 else []
        return simple | dict.fromkeys(rare, 0.4 + 4 * self.wildness) | dict.fromkeys(nested, 0.2 + 2 * self.wildness)

    def element_forms(self) -> dict[Callable[[], str], float]:
        return {self.point: 6, self.set_scalar: 2, self.element_branch: 4 if self.nesting < 3 else 0}

    @contextmanager
    def counting(self, counters: dict[str, range]) -> Iterator[None]:
        outer = self.counters
        self.counters = outer | counters
        self.scope.update({name: turns.start for name, turns in counters.items()})
        try:
            yield
        finally:
            self.counters = outer

    def branch(self) -> str:
        test = self.condition((), 1)
        if self.counters and self.chance(0.7):
            test = f"{self.random.choice(list(self.counters))} {self.random.choice(['% 2 == 0', '% 3 == 1', '< 3'])}"
        if self.counters and self.chance(0.2):
            return f"if {test}:\n    {self.random.choice(['break', 'continue'])}"
        return self.if_else(test, self.array_forms)

    def element_branch(self) -> str:
        test = self.condition((), 1)
        if self.chance(0.5):
            return f"if {test}:\n    {self.random.choice(['break', 'continue'])}"
        return self.if_else(test, self.element_forms)

    def if_else(self, test: str, forms: Callable[[], dict[Callable[[], str], float]]) -> str:
        text = ""
        for head in [f"if {test}:", "\nelse:"][: self.random.randint(1, 2)]:
            with self.forgetting():
                text += f"{head}\n{indented(self.block(forms(), 2))}"
        return text

    @contextmanager
    def forgetting(self) -> Iterator[None]:
        """Names that are bound inside may be unbound outside."""
        before = set(self.scope)
        try:
            yield
        finally:
            for name in set(self.scope) - before:
                del self.scope[name]

    def time_loop(self) -> str:
        counter = self.fresh("t")
        turns = range(self.pick({0: 3, 1: 1}), self.random.choice([1, 2, 3, 5, 7, 11, 12, 17, 26, 37]))
        turns = turns[:5] if self.nesting else turns
        with self.counting({counter: turns}):
            body = self.block(self.array_forms(), 3 if self.nesting else 6)
        if self.chance(0.85):
            return f"for {counter} in {turns}:\n{indented(body)}"
        test = f"{counter} < {turns.stop - 1}"
        if self.chance(0.6):
            change = self.fresh("s")
            body.append(f"{change} = np.abs({self.expression(self.shape_of(self.region()), 1)}).max()")
            test, counter_start = f"{change} > 0.3 and {test}", f"{change}, {counter} = 1.0, {turns.start - 1}"
        else:
            counter_start = f"{counter} = {turns.start - 1}"
        return f"{counter_start}\nwhile {test}:\n{indented([f'{counter} += 1', *body])}"

    def element_loops(self) -> str:
        _, array = self.any_array()
        counters = {}
        for name, extent in zip("ijk", array.shape[-3:], strict=False):
            margin = self.random.randint(0, 1)
            turns = range(margin, min(extent - margin, margin + (8 if self.nesting else 20)))
            counters[name] = turns[:: self.pick({1: 6, -1: 2, 2: 1})]
        with self.forgetting(), self.counting(counters):
            text = "\n".join(self.block(self.element_forms(), 3))
        for name, turns in reversed(counters.items()):
            text = f"for {name} in {turns}:\n{indented([text])}"
        return text

    def sweep(self) -> str:
        """Repeated sweeps over a grid, often in place or by colours, with scalars that pass from point to point."""
        name, array = self.any_array()
        if array.ndim not in (2, 3) or array.dtype.kind != "f":
            raise Unfair("nothing to sweep")
        extents, reach = dict(zip("ijk", array.shape, strict=False)), self.random.randint(1, 2)
        margins = {counter: self.pick({reach: 3, 0: 1}) for counter in extents}

        def subscript(counter: str) -> str:
            moved, extent = f"{counter} + {self.random.randint(-reach, reach)}", extents[counter]
            bounded = self.pick({f"({moved}) % {extent}": 1, f"min(max({moved}, 0), {extent - 1})": 2})
            return self.pick({moved if margins[counter] else bounded: 30, f"{extent - 1} - {counter}": 1, "0": 1})

        def near() -> str:
            return f"{name}[{', '.join(map(subscript, extents))}]"

        target = self.random.choice([name, *self.like(name)])
        own, change, total, count, last = f"{target}[{', '.join(extents)}]", *(self.fresh("s") for _ in range(4))
        skips = {f"{near()} > {near()}": 3, f"({' + '.join(extents)}) % 2": 2, "i % 2 == 0": 1}
        lines = [f"if {self.pick(skips)}:\n    continue"] if self.chance(0.4) else []
        lines += [f"{change} = 0.4 * {near()} + 0.3 * {near()} - 0.6 * {own}", f"{own} += {change}"]
        extras = [
            f"{total} = 0.5 * {total} + {change}",
            f"{total} = {self.random.choice(['min', 'max'])}({total}, {change})",
            f"if abs({change}) > {total}:\n    {total} = abs({change})\n    {count} {self.pick({'+= j': 1, '= 1': 1})}",
            f"if {change} > 0:\n    {self.pick({f'{last} = {near()}': 1, f'{count} += i': 2, f'{count} = 7': 1})}",
            f"{near()} *= 0.9",
            f"if {count} % 2:\n    {own} *= 0.5",
        ]
        text = "\n".join(lines + self.random.sample(extras, self.random.randint(0, 2)))
        for counter, extent in reversed(extents.items()):
            low, high = margins[counter], extent - margins[counter]
            turns = str(range(low, high)[:: self.pick({1: 6, -1: 2, 2: 1})])
            if counter != "i" and self.chance(0.2):
                turns = f"range({low} + (i + {self.random.randint(0, 1)}) % 2, {high}, 2)"
            text = f"for {counter} in {turns}:\n{indented([text])}"
        scalars, zero = f"{total}, {last}, {count}", self.random.choice(["0.0", f"np.{array.dtype.name}(0)"])
        start, head = f"{scalars} = {zero}, {zero}, 0", f"for {self.fresh('t')} in range(5):"
        if self.chance(0.3):
            return f"{start}\n{change} = {zero}\n{head}\n{indented([text])}"
        function = self.fresh("f")
        return (
            f"def {function}():\n{indented([start, text, f'return {scalars}'])}\n{head}\n    {scalars} = {function}()"
        )

    def function(self) -> str:
        """Defines a function that changes its arguments, and calls it with arrays that may be one and the same."""
        name, arguments = self.fresh("f"), self.alike()
        parameters = [self.fresh("p") for _ in arguments]
        with self.forgetting():
            execute(f"{', '.join(parameters)} = {', '.join(arguments)}", self.scope)
            body = self.block({self.update: 5, self.edge: 2, self.temporary: 2, self.masked: 1}, 3)
            body.append(f"return {self.expression(self.shape_of(parameters[0]), 1)}")
        calling = f"{self.fresh('w')} = {name}({', '.join(self.random.choices(arguments, k=len(arguments)))})"
        if self.chance(0.6):
            calling = f"for {self.fresh('t')} in range({self.random.randint(2, 14)}):\n    {calling}"
        return f"def {name}({', '.join(parameters)}):\n{indented(body)}\n{calling}"

    def append(self, lines: list[str], text: str) -> None:
        """Adds to the program if the whole is still fair, and if NaN and infinity have not swamped an array."""
        scope = new_scope()
        for line in [*lines, text]:
            execute(line, scope)
        if any(isinstance(it, np.ndarray) and 2 * np.isfinite(it).sum() < it.size for it in scope.values()):
            raise Unfair("too little is left to compare")
        lines.append(text)
        self.scope = scope


def generate(seed: int) -> str:
    maker = Statements(seed)
    lines: list[str] = []
    for _ in range(maker.random.randint(1, 4)):
        maker.append(lines, maker.declaration())
    maker.append(lines, f"{maker.fresh('s')} = {maker.random.choice(['0', '0.0', '0.7', '3'])}")
    wanted = len(lines) + maker.random.randint(1, 4)
    while len(lines) < wanted:
        forms = maker.array_forms() | {maker.time_loop: 25, maker.element_loops: 6, maker.function: 4}
        forms[maker.sweep] = 5
        with suppress(Unfair):
            with maker.forgetting():
                text = maker.pick(forms)()
            maker.append(lines, f"{CELL_BREAK}\n{text}" if maker.chance(0.3) else text)
    return "\n".join(lines)
