"""Any number of parts of one type, of which compiled code picks one at no cost.

Numba would unpack every member of a tuple at every call. Here each member's fields are laid out
once, in a row of an array.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils

from air_solver.arrays import Array
from air_solver.compiling.decorators import instruction, kernel
from air_solver.compiling.layout import word_offsets
from air_solver.compiling.parts import Method, is_compiled, is_hint, memory_of, part, typeof


class _Rows(np.ndarray):
    """It keeps alive the arrays that its rows point to."""

    members: Sequence[Any]
    memory: Any


class _Member(Method):
    """Python is handed the member itself."""

    def __get__(self, value: Any, owner: type) -> Any:
        return self if value is None else value.rows.members.__getitem__


@instruction
def _as_part(_: Any, example: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(row)(context, builder, arguments[1]).data
        return builder.bitcast(data, context.get_value_type(example))

    return example(example, row), emit


@instruction
def _copy_fields(_: Any, source: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = cgutils.intp_t(word_offsets(source)[-1])
        cgutils.raw_memcpy(builder, arguments[1], arguments[0], words, 8)
        return cgutils.true_bit

    return typeof(True)(source, target), emit


@kernel
def _lay_out(member: Any, row: Array) -> None:
    _copy_fields(member, _as_part(member, row))


@part
class Many(NamedTuple):
    """`at(position)` is a member. Its memory has a first axis for the members, unless shared."""

    first: Any
    rows: Any

    def at(self, position: Any) -> Any:
        return _as_part(self.first, self.rows[position])

    @classmethod
    def of(cls, members: Sequence[Any]) -> "Many":
        if not is_compiled(members[0]):
            rows = np.empty(0).view(_Rows)
            rows.members, rows.memory = members, dict(enumerate(map(memory_of, members)))
            return cls(members[0], rows)
        moved: dict[int, Array] = {}
        memory = {}
        for name, arrays in _by_name(members).items():
            if all(array is arrays[0] for array in arrays):
                memory[name] = arrays[0]
            elif len({array.shape for array in arrays}) > 1:
                memory |= {f"{name}.{i}": array for i, array in enumerate(arrays)}
            else:
                memory[name] = np.array(arrays).view(type(arrays[0]))
                moved |= dict(zip(map(id, arrays), memory[name], strict=True))
        rebuilt, kind = [_replaced(member, moved) for member in members], typeof(members[0])
        rows = np.zeros((len(members), word_offsets(kind)[-1]), np.int64).view(_Rows)
        rows.members, rows.memory = rebuilt, memory
        for member, row in zip(rebuilt, np.asarray(rows), strict=True):
            _lay_out(member, row)
        return cls(rebuilt[0], rows)

    @property
    def memory(self) -> Any:
        return self.rows.memory


Many.at = _Member(Many.at.function, forceinline=True)  # type: ignore[attr-defined, assignment, method-assign]


def sharing(members: Sequence[Any]) -> list[Any]:
    """The same parts with one memory among them, the first's. Each keeps its own hints."""
    groups = (arrays for name, arrays in _by_name(members).items() if not is_hint(name))
    moved = {id(array): arrays[0] for arrays in groups for array in arrays}
    return [_replaced(member, moved) for member in members]


def _by_name(members: Sequence[Any]) -> dict[str, list[Array]]:
    found: dict[str, list[Array]] = {}
    for member in members:
        for name, array in memory_of(member, whole_records=True).items():
            found.setdefault(name, []).append(array)
    return found


def _replaced(value: Any, moved: dict[int, Array]) -> Any:
    if hasattr(value, "_make"):
        return value._make([_replaced(field, moved) for field in value])
    return moved.get(id(value), value)
