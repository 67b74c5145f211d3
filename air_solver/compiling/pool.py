"""Scratch arrays for one call of a kernel, which are all freed together.

Numba's own arrays count references, which parts do not. These are filled in through its private
`populate_array`.
"""

import mmap
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from air_solver.compiling.decorators import instruction

_ADDRESS, _SIZE = cgutils.voidptr_t, cgutils.intp_t
_pool = types.CPointer(types.voidptr)
"""It points to the latest block, and each block starts with the address of the one before."""


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _ask_for_huge_pages(builder: Any, block: Any, size: Any) -> None:
    """As NumPy does. Faults on small pages would take a third of a very large solve."""
    with cgutils.if_unlikely(builder, builder.icmp_signed(">", size, _SIZE(2**22))):
        page = builder.and_(builder.ptrtoint(block, _SIZE), _SIZE(-mmap.PAGESIZE))
        advice = cgutils.int32_t(mmap.MADV_HUGEPAGE)
        _call(builder, "madvise", cgutils.int32_t, page, size, advice)


@instruction
def new_pool(_: Any) -> Any:
    return _pool(), lambda _, builder, *__: cgutils.alloca_once_value(builder, _ADDRESS(None))


def _allocator(dtype: Any, cleared: bool = False) -> Any:
    @instruction
    def allocate(_: Any, pool: Any, shape: Any) -> Any:
        sizes = types.UniTuple(types.intp, len(shape)) if hasattr(shape, "count") else types.intp
        kind = types.Array(dtype, getattr(sizes, "count", 1), "C")

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            shape = cgutils.unpack_tuple(builder, arguments[1]) if kind.ndim > 1 else arguments[1:]
            strides = [_SIZE(8)]
            for size in shape[::-1]:
                strides.insert(0, builder.mul(strides[0], size))
            block = _call(builder, "PyMem_RawMalloc", _ADDRESS, builder.add(strides[0], _SIZE(72)))
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, block)):
                context.call_conv.return_user_exc(builder, MemoryError, ())
            if hasattr(mmap, "MADV_HUGEPAGE"):
                _ask_for_huge_pages(builder, block, strides[0])
            builder.store(builder.load(arguments[0]), builder.bitcast(block, arguments[0].type))
            builder.store(block, arguments[0])
            # The data start at a cache line, so that no fetch of lanes straddles two.
            skip = builder.and_(builder.sub(_SIZE(-8), builder.ptrtoint(block, _SIZE)), _SIZE(63))
            array = context.make_array(kind)(context, builder)
            data = builder.bitcast(
                builder.gep(block, [builder.add(skip, _SIZE(8))]), array.data.type
            )
            if cleared:
                cgutils.memset(builder, data, strides[0], 0)
            return populate_array(array, data, shape, strides[1:], _SIZE(8), None)._getvalue()

        return kind(_pool, sizes), emit

    return allocate


reals, integers = _allocator(types.float64), _allocator(types.int64)
"""reals(pool, shape) is `np.empty(shape)`, until the pool is released."""

zeros = _allocator(types.float64, cleared=True)


@instruction
def release(_: Any, pool: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        check, free, done = (builder.append_basic_block() for _ in range(3))
        builder.branch(check)
        builder.position_at_end(check)
        block = builder.load(arguments[0])
        builder.cbranch(cgutils.is_null(builder, block), done, free)
        builder.position_at_end(free)
        builder.store(builder.load(builder.bitcast(block, arguments[0].type)), arguments[0])
        _call(builder, "PyMem_RawFree", ir.VoidType(), block)
        builder.branch(check)
        builder.position_at_end(done)
        return context.get_dummy_value()

    return types.none(_pool), emit
