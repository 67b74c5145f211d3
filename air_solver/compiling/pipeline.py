"""A compiler that optimises each kernel once, with all that it calls.

Numba would optimise every function on its own, and generate code for it, and then do both again
inside each caller. Putting that off needs its private libraries of code.
"""

import gc
import types
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler

_SMALL = 25
"""A piece of more blocks than this is called, as LLVM is slow on very long functions."""


class _Piece(codegen.JITCodeLibrary):
    """A function that only compiled code calls. It is never run as it stands."""

    @property
    def codegen(self) -> Any:
        return types.SimpleNamespace(set_env=lambda *_: None)

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Whole(codegen.JITCodeLibrary):
    """A function that Python calls, with its own copy of every piece."""

    _optimize_functions = _Piece._optimize_functions

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                # Its arguments may now change, so no other module must find it under the old name.
                function.linkage, function.name = binding.Linkage.internal, f"{function.name}.own"
                inlined = b"alwaysinline" in b" ".join(function.attributes)
                if not inlined and len(list(function.blocks)) > _SMALL:
                    function.add_function_attribute("noinline")
        # Our loops are tens long. Unrolled, they compile a quarter slower, and run slower too.
        tuning = binding.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        tuning.loop_unrolling = tuning.loop_interleaving = False
        builder = binding.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.run(self._final_module, builder)


class Compiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        kind = _Piece if state.flags.no_cpython_wrapper else _Whole
        state.library = kind(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # it would go through the compiler's objects again and again, to no purpose
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()
