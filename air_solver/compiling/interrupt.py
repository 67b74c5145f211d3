"""Ctrl-C in compiled code. Numba has no public way to run Python's signal handlers."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from air_solver.compiling.decorators import instruction


@instruction
def check_interrupt(typing_context: Any) -> Any:
    """In compiled code, run Python's signal handlers and let their KeyboardInterrupt out.

    It takes the GIL for a moment, so call it about once a millisecond and no more often.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        check = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.IntType(32), []), "PyErr_CheckSignals"
        )
        gil = python.gil_ensure()
        status = builder.call(check, [])
        python.gil_release(gil)
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return numba.types.none(), emit
