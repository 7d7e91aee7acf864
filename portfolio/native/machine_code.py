"""Makes a kernel's machine code, or finds it where an earlier process left it.

Loading LLVM and compiling would add a tenth of a second to each run. So code is kept beside the bytecode of the
kernel's module, which is trusted just as far, and is used only while all that it was made from is unchanged.
"""

from __future__ import annotations

import ctypes
import marshal
import mmap
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

from portfolio.native.kernels import Kernel, RefusalError
lazy from portfolio.native.translation import translated


class MachineCode(NamedTuple):
    address: int
    # The kind of each parameter.
    kinds: list[str]
    # What must live for the address to hold.
    owner: object


def machine_code(kernel: Kernel, checked: bool, vectorised: bool) -> MachineCode:
    # Under MemoryDenyWriteExecute or SELinux, LLVM does not notice that this step fails, and its code crashes.
    _mapped(kernel, b"\0", [])
    source = Path(cache_from_source(kernel.__code__.co_filename))
    path = source.with_suffix(f".{kernel.__name__}{'' if checked else '-unchecked'}.jit")
    makings = repr([*_makings(kernel, set()), *_makers()])
    # Vectorised code suits one processor, and the folder may be shared by several.
    if not vectorised and (kept := _kept(path, makings)):
        return _mapped(kernel, *kept)
    binding = _llvm(kernel)
    features = binding.get_host_cpu_features().flatten() if vectorised else ""
    machine = binding.Target.from_default_triple().create_target_machine(features=features, jit=True)
    text, kinds = translated(kernel, checked)
    # Without jump tables, and with no loop turned into a call of memset, the code needs no linking.
    module = binding.parse_assembly(
        text.replace(" alwaysinline", ' alwaysinline "no-jump-tables"="true" "no-builtins"')
    )
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(3 if vectorised else 1))
    passes.getModulePassManager().run(module, passes)
    image = machine.emit_object(module)
    if not vectorised and (code := _self_contained(binding.ObjectFileRef.from_data(image), module)):
        _keep(path, makings, code, kinds)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
    engine.add_object_file(binding.ObjectFileRef.from_data(image))
    engine.finalize_object()
    return MachineCode(engine.get_function_address(kernel.__name__), kinds, engine)


def _llvm(kernel: Kernel) -> Any:
    try:
        from llvmlite import binding
    except (ImportError, OSError) as error:
        raise RefusalError(f"{kernel.__name__}: llvmlite does not load: {error}") from None
    # In a forked child, this lock may be held for ever by a thread that was not copied.
    if not (lock := binding.ffi.lib._lock._lock).acquire(timeout=1):
        raise RefusalError(f"{kernel.__name__}: another thread holds LLVM")
    lock.release()
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


def _mapped(kernel: Kernel, code: bytes, kinds: list[str]) -> MachineCode:
    pages = mmap.mmap(-1, len(code), mmap.MAP_PRIVATE)
    pages.write(code)
    address = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    protection = mmap.PROT_READ | mmap.PROT_EXEC
    if ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), ctypes.c_size_t(len(code)), protection):
        raise RefusalError(f"{kernel.__name__}: this process may not run code that it has written")
    return MachineCode(address, kinds, pages)


def _self_contained(image: Any, module: Any) -> bytes | None:
    """The code, if it is one function that runs at any address with no linking."""
    sections = {each.name(): (each.is_text(), each.data()) for each in image.sections() if each.size()}
    texts = [data for is_text, data in sections.values() if is_text]
    linked = any(name.startswith(b".rel") and not name.endswith(b".eh_frame") for name in sections)
    alone = sum(not function.is_declaration for function in module.functions) == len(texts) == 1
    return texts[0] if alone and not linked else None


def _makings(kernel: Any, seen: set[object]) -> Iterator[object]:
    """All that a kernel's meaning depends on: its own code, and the constants, records and kernels that it names."""
    code = kernel.__code__
    yield code.co_code, code.co_consts, code.co_names, code.co_varnames, code.co_argcount, kernel.__annotations__
    for name in (*code.co_names, *kernel.__annotations__.values()):
        meant = kernel.__globals__.get(name)
        if isinstance(meant, FunctionType) and meant not in seen:
            seen.add(meant)
            yield from _makings(meant, seen)
        elif isinstance(meant, int):
            yield name, meant
        else:
            yield name, meant is None, getattr(meant, "__annotations__", None)


def _makers() -> Iterator[object]:
    yield os.uname().machine
    for name in ("machine_code.py", "translation.py", "kernels.py"):
        yield zlib.crc32(Path(__file__).with_name(name).read_bytes())


def _kept(path: Path, makings: str) -> tuple[bytes, list[str]] | None:
    with suppress(OSError):
        content = path.read_bytes()
        if content[:4] == zlib.crc32(content[4:]).to_bytes(4) and content[4:]:
            made_from, code, kinds = marshal.loads(content[4:])
            return (code, kinds) if made_from == makings else None
    return None


def _keep(path: Path, makings: str, code: bytes, kinds: list[str]) -> None:
    """A reader that comes too soon finds the checksum wrong, and compiles for itself."""
    content = marshal.dumps((makings, code, kinds))
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644), "wb") as file:
            file.write(zlib.crc32(content).to_bytes(4) + content)
