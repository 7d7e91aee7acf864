"""Compiles small integer loops, written in plain Python, to machine code through LLVM.

Numba would do this too, but it needs seconds in every new process unless it caches pickles on disk. Here a kernel
takes about a tenth of a second. The price is a narrow language: 64-bit integers, int32 arrays (parameters annotated
`Ints`, or a NamedTuple of them), `if`, `while`, `for ... in range`, `min`, and calls of other kernels. Indices are
not checked and must not be negative, and `//` is for non-negative operands only.
"""

from __future__ import annotations

import ast
import ctypes
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numpy.typing import NDArray

Ints = NDArray[np.int32]

_WORD = ir.IntType(64)
_ARRAY = ir.IntType(32).as_pointer()
_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.FloorDiv: "udiv",
    ast.BitAnd: "and_",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "ashr",
}
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


def compiled(kernel: Callable[..., int]) -> Callable[..., int]:
    """The kernel as machine code. Its arrays must not overlap. A parameter that it calls takes a ctypes function."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(jit=True)
    source = ir.Module()
    _Translator(source, kernel).function.linkage = ""
    module = binding.parse_assembly(str(source))
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=1))
    passes.getModulePassManager().run(module, passes)
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()

    def call(*arguments: Any) -> int:
        words = [_word(part) for whole in arguments for part in (whole if isinstance(whole, tuple) else [whole])]
        signature = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(words))
        return int(signature(engine.get_function_address(kernel.__name__))(*words))

    return call


def _word(argument: Any) -> int | None:
    if isinstance(argument, np.ndarray):
        if argument.dtype != np.int32 or not argument.flags.c_contiguous:
            raise TypeError("kernels take contiguous int32 arrays")
        return int(argument.ctypes.data)
    return ctypes.cast(argument, ctypes.c_void_p).value if callable(argument) else int(argument)


class _Translator:
    """Adds one kernel, and those that it calls, to an LLVM module."""

    def __init__(self, module: ir.Module, kernel: Callable[..., int]) -> None:
        (definition,) = ast.parse(inspect.getsource(kernel)).body
        assert isinstance(definition, ast.FunctionDef)
        self.globals = kernel.__globals__
        types = dict(self.parameters(definition))
        self.function = ir.Function(module, ir.FunctionType(_WORD, types.values()), kernel.__name__)
        self.function.linkage = "internal"
        self.function.attributes.add("alwaysinline")
        self.code = ir.IRBuilder(self.function.append_basic_block())
        self.slots = {name: self.code.alloca(kind) for name, kind in types.items()}
        for slot, argument in zip(self.slots.values(), self.function.args, strict=True):
            if argument.type != _WORD:
                argument.add_attribute("noalias")
            self.code.store(argument, slot)
        for node in ast.walk(definition):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id not in self.slots:
                self.slots[node.id] = self.code.alloca(_WORD)
        self.run(definition.body[bool(ast.get_docstring(definition)) :])

    def parameters(self, definition: ast.FunctionDef) -> Iterator[tuple[str, ir.Type]]:
        for parameter in definition.args.args:
            annotation = getattr(parameter.annotation, "id", "")
            if fields := getattr(self.globals.get(annotation), "_fields", ()):
                yield from ((f"{parameter.arg}.{field}", _ARRAY) for field in fields)
            else:
                yield parameter.arg, _ARRAY if annotation == "Ints" else _WORD

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    self.store(target, self.value(value))
                case ast.AugAssign(target, operator, value):
                    self.store(target, self.value(ast.BinOp(target, operator, value)))
                case ast.If(test, body, otherwise):
                    with self.code.if_else(self.truth(self.value(test))) as branches:
                        for branch, block in zip(branches, (body, otherwise), strict=True):
                            with branch:
                                self.run(block)
                case ast.While(test, body, []):
                    self.loop(test, body)
                case ast.For(ast.Name() as counter, ast.Call(ast.Name("range"), [*start, stop]), body, []):
                    (first,) = start or [ast.Constant(0)]
                    self.store(counter, self.value(first))
                    test = ast.Compare(counter, [ast.Lt()], [ast.Constant(self.value(stop))])
                    self.loop(test, [*body, ast.AugAssign(counter, ast.Add(), ast.Constant(1))])
                case ast.Return(ast.expr() as value):
                    self.code.ret(self.value(value))
                case ast.Expr(value):
                    self.value(value)
                case _:
                    raise SyntaxError(f"not for a kernel: {ast.unparse(statement)}")

    def loop(self, test: ast.expr, body: list[ast.stmt]) -> None:
        head = self.code.append_basic_block()
        self.code.branch(head)
        self.code.position_at_end(head)
        with self.code.if_then(self.truth(self.value(test))):
            self.run(body)
            self.code.branch(head)

    def place(self, node: ast.expr) -> ir.Value:
        if isinstance(node, ast.Subscript):
            return self.code.gep(self.value(node.value), [self.value(node.slice)], inbounds=True)
        return self.slots[ast.unparse(node)]

    def store(self, target: ast.expr, value: ir.Value) -> None:
        place = self.place(target)
        self.code.store(self.code.trunc(value, place.type.pointee), place)

    def truth(self, value: ir.Value) -> ir.Value:
        return self.code.icmp_signed("!=", value, _WORD(0))

    def value(self, node: ast.expr) -> ir.Value:
        code = self.code
        match node:
            case ast.Constant(number):
                return _WORD(int(number)) if isinstance(number, int) else number
            case ast.Name(name) if name not in self.slots:
                return _WORD(self.globals[name])
            case ast.Name() | ast.Attribute():
                return code.load(self.place(node))
            case ast.Subscript():
                return code.sext(code.load(self.place(node)), _WORD)
            case ast.BinOp(left, operator, right):
                return getattr(code, _OPERATORS[type(operator)])(self.value(left), self.value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return code.neg(self.value(operand))
            case ast.Compare(left, [operator], [right]):
                holds = code.icmp_signed(_COMPARISONS[type(operator)], self.value(left), self.value(right))
                return code.zext(holds, _WORD)
            case ast.BoolOp(operator, [left, right]):
                return self.short_circuit(self.value(left), operator, right)
            case ast.Call(ast.Name(name), arguments, []):
                return self.call(name, [value for argument in arguments for value in self.spread(argument)])
        raise SyntaxError(f"not for a kernel: {ast.unparse(node)}")

    def spread(self, argument: ast.expr) -> list[ir.Value]:
        prefix = getattr(argument, "id", "") + "."
        fields = [self.code.load(slot) for name, slot in self.slots.items() if name.startswith(prefix)]
        return fields or [self.value(argument)]

    def short_circuit(self, left: ir.Value, operator: ast.boolop, right: ast.expr) -> ir.Value:
        settled = self.code.block
        with self.code.if_then(self.code.icmp_signed("!=" if isinstance(operator, ast.And) else "==", left, _WORD(0))):
            undecided = self.value(right), self.code.block
        result = self.code.phi(_WORD)
        result.add_incoming(left, settled)
        result.add_incoming(*undecided)
        return result

    def call(self, name: str, arguments: list[ir.Value]) -> ir.Value:
        code = self.code
        if name == "min":
            return code.select(code.icmp_signed("<", *arguments), *arguments)
        if name in self.slots:
            signature = ir.FunctionType(_WORD, [_WORD] * len(arguments))
            return code.call(code.inttoptr(code.load(self.slots[name]), signature.as_pointer()), arguments)
        callee = code.module.globals.get(name) or _Translator(code.module, self.globals[name]).function
        return code.call(callee, arguments)
