"""Turns a kernel's Python source into LLVM's language, or refuses by name.

A kernel has integers, the arrays that it is given, `if`, `while`, `for ... in range`, `min`, `max`, `peek`, `poke`, and
calls of other kernels and of `Native` parameters. A NamedTuple parameter stands for its fields. A global integer is a
constant. Where Python would go past 64 bits, or past 32 in a cell, index from the end, or raise, and where a divisor is
negative, checked code returns FAULT.
"""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from llvmlite import ir

from portfolio.native.kernels import FAULT, Kernel, RefusalError, peek, poke

_WORD, _CELL = ir.IntType(64), ir.IntType(32)
_ARRAY = [_CELL.as_pointer(), _WORD]
_TYPES = {"int": [_WORD], "Native": [_WORD], "Ints": _ARRAY, "Shared": _ARRAY}
_BITWISE = {ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor"}
_ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul"}
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


class _Parameter(NamedTuple):
    kind: str
    values: list[ir.Value]


def translated(kernel: Kernel, checked: bool) -> tuple[str, list[str]]:
    """A module with a function of the kernel's name, and the kind of each of its parameters."""
    module = ir.Module()
    entry = _Translator(module, kernel, checked, {})
    entry.function.linkage = ""
    for parameter in entry.parameters.values():
        if parameter.kind == "Ints":
            parameter.values[0].add_attribute("noalias")
    return str(module), [parameter.kind for parameter in entry.parameters.values()]


class _Translator:
    """Adds one kernel to a module, with those that it calls. `done` holds None for one that is still being added."""

    def __init__(
        self, module: ir.Module, kernel: Kernel, checked: bool, done: dict[Kernel, _Translator | None]
    ) -> None:
        self.kernel, self.checked, self.done = kernel, checked, done
        done[kernel] = None
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(kernel))).body
        if not isinstance(definition, ast.FunctionDef) or definition.decorator_list or kernel.__closure__:
            raise self.refusal("only a plain function can be a kernel")
        kinds = dict(self.kinds(definition.args.args))
        signature = ir.FunctionType(_WORD, [part for kind in kinds.values() for part in _TYPES[kind]])
        self.function = ir.Function(module, signature, module.get_unique_name(kernel.__name__))
        self.function.linkage = "internal"
        self.function.attributes.add("alwaysinline")
        words = iter(self.function.args)
        self.parameters = {name: _Parameter(kind, [next(words) for _ in _TYPES[kind]]) for name, kind in kinds.items()}
        self.variables = ir.IRBuilder(self.function.append_basic_block())
        self.code = ir.IRBuilder(start := self.function.append_basic_block())
        self.fault = self.function.append_basic_block()
        ir.IRBuilder(self.fault).ret(_WORD(FAULT))
        self.names = kernel.__code__.co_varnames
        others = {name.partition(".")[0] for name, kind in kinds.items() if kind != "int" or "." in name}
        self.slots = {name: self.variables.alloca(_WORD) for name in self.names if name not in others}
        # The variables that have a value on every path to the code being written.
        self.bound = kinds.keys() & self.slots.keys()
        for name in self.bound:
            self.code.store(self.parameters[name].values[0], self.slots[name])
        if not isinstance(definition.body[-1], ast.Return):
            raise self.refusal("it must end with a return")
        self.run(definition.body[bool(ast.get_docstring(definition)) :])
        self.variables.branch(start)
        done[kernel] = self

    def refusal(self, cause: str | ast.AST) -> RefusalError:
        cause = cause if isinstance(cause, str) else f"`{ast.unparse(cause).splitlines()[0]}` is not for a kernel"
        return RefusalError(f"{self.kernel.__name__}: {cause}")

    def kinds(self, parameters: list[ast.arg]) -> Iterator[tuple[str, str]]:
        for parameter in parameters:
            kind = getattr(parameter.annotation, "id", "")
            record = self.kernel.__globals__.get(kind)
            fields = {
                f"{parameter.arg}.{field}": getattr(record.__annotations__[field], "__forward_arg__", "")
                for field in getattr(record, "_fields", ())
            } or {parameter.arg: kind}
            if not all(kind in _TYPES for kind in fields.values()):
                raise self.refusal(parameter)
            yield from fields.items()

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if self.code.block.is_terminated:
                return
            match statement:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    result = self.value(value)
                    self.store(target, self.place(target), result)
                case ast.AugAssign(target, operator, value):
                    place = self.place(target)
                    self.store(target, place, self.combined(statement, operator, self.load(target, place), value))
                case ast.If(test, body, otherwise):
                    self.branch(test, body, otherwise)
                case ast.While(test, body, []):
                    self.repeat(partial(self.truth, test), partial(self.run, body))
                case ast.For(ast.Name() as name, ast.Call(ast.Name("range"), ([_] | [_, _]) as ends, []), body, []):
                    self.require_builtin("range")
                    first, stop = [_WORD(0), *map(self.value, ends)][-2:]
                    self.count(name, first, stop, body)
                case ast.Return(ast.expr() as value):
                    self.code.ret(self.value(value))
                case ast.Expr(value):
                    self.value(value)
                case _:
                    raise self.refusal(statement)

    def branch(self, test: ast.expr, body: list[ast.stmt], otherwise: list[ast.stmt]) -> None:
        before, after = self.bound, []
        with self.code.if_else(self.truth(test)) as branches:
            for branch, block in zip(branches, (body, otherwise), strict=True):
                with branch:
                    self.bound = set(before)
                    self.run(block)
                    after.append(self.bound)
        self.bound = after[0] & after[1]

    def repeat(self, test: Callable[[], ir.Value], body: Callable[[], None]) -> None:
        before, head = set(self.bound), self.code.append_basic_block()
        self.code.branch(head)
        self.code.position_at_end(head)
        with self.code.if_then(test()):
            body()
            if not self.code.block.is_terminated:
                self.code.branch(head)
        self.bound = before

    def count(self, name: ast.Name, first: ir.Value, stop: ir.Value, body: list[ast.stmt]) -> None:
        """The count is kept apart from the variable, which the body may change and which keeps its last value."""
        counter = self.variables.alloca(_WORD)
        self.code.store(first, counter)

        def step() -> None:
            self.store(name, self.place(name), current := self.code.load(counter))
            self.code.store(self.code.add(current, _WORD(1), flags=["nsw"]), counter)
            self.run(body)

        self.repeat(lambda: self.code.icmp_signed("<", self.code.load(counter), stop), step)

    def require(self, left: ir.Value, relation: str, right: ir.Value, signed: bool = True) -> None:
        if self.checked:
            holds = (self.code.icmp_signed if signed else self.code.icmp_unsigned)(relation, left, right)
            self.code.cbranch(holds, onward := self.code.append_basic_block(), self.fault)
            self.code.position_at_end(onward)

    def parameter(self, node: ast.expr, *kinds: str) -> _Parameter:
        if (found := self.parameters.get(ast.unparse(node))) is None or found.kind not in kinds:
            raise self.refusal(node)
        return found

    def place(self, node: ast.expr) -> ir.Value:
        if isinstance(node, ast.Subscript):
            (cells, length), index = self.parameter(node.value, "Ints", "Shared").values, self.value(node.slice)
            self.require(index, "<", length, signed=False)
            return self.code.gep(cells, [index], inbounds=True)
        if not isinstance(node, ast.Name) or node.id not in self.slots:
            raise self.refusal(node)
        return self.slots[node.id]

    def load(self, node: ast.expr, place: ir.Value) -> ir.Value:
        if isinstance(node, ast.Name) and node.id not in self.bound:
            raise self.refusal(f"`{node.id}` may be read before it has a value")
        cell = self.code.load_atomic(place, "acquire", 4) if self.is_shared(node) else self.code.load(place)
        return self.code.sext(cell, _WORD)

    def is_shared(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Subscript) and self.parameters[ast.unparse(node.value)].kind == "Shared"

    def store(self, node: ast.expr, place: ir.Value, value: ir.Value) -> None:
        if isinstance(node, ast.Name):
            self.bound.add(node.id)
        else:
            value, whole = self.code.trunc(value, _CELL), value
            self.require(self.code.sext(value, _WORD), "==", whole)
        if self.is_shared(node):
            self.code.store_atomic(value, place, "release", 4)
        else:
            self.code.store(value, place)

    def truth(self, node: ast.expr) -> ir.Value:
        return self.code.icmp_signed("!=", self.value(node), _WORD(0))

    def value(self, node: ast.expr) -> ir.Value:
        match node:
            case ast.Constant(number):
                return self.constant(node, number)
            case ast.Name(name) if name not in self.names:
                return self.constant(node, self.kernel.__globals__.get(name))
            case ast.Name() | ast.Subscript():
                return self.load(node, self.place(node))
            case ast.BinOp(left, operator, right):
                return self.combined(node, operator, self.value(left), right)
            case ast.UnaryOp(ast.USub(), operand):
                return self.combined(node, ast.Sub(), _WORD(0), operand)
            case ast.UnaryOp(ast.Not(), operand):
                return self.code.zext(self.code.not_(self.truth(operand)), _WORD)
            case ast.Compare(left, [operator], [right]) if type(operator) in _COMPARISONS:
                holds = self.code.icmp_signed(_COMPARISONS[type(operator)], self.value(left), self.value(right))
                return self.code.zext(holds, _WORD)
            case ast.BoolOp(operator, [first, *others]):
                result = self.value(first)
                for other in others:
                    result = self.short_circuit(result, operator, other)
                return result
            case ast.IfExp(test, body, otherwise):
                return self.either(test, body, otherwise)
            case ast.Call(function, arguments, []):
                return self.call(node, function, arguments)
        raise self.refusal(node)

    def constant(self, node: ast.expr, number: object) -> ir.Value:
        if not isinstance(number, int) or not FAULT <= number < -FAULT:
            raise self.refusal(node)
        return _WORD(int(number))

    def combined(self, node: ast.AST, operator: ast.operator, left: ir.Value, other: ast.expr) -> ir.Value:
        code, right = self.code, self.value(other)
        if type(operator) in _BITWISE:
            return getattr(code, _BITWISE[type(operator)])(left, right)
        if name := _ARITHMETIC.get(type(operator)):
            if not self.checked:
                return getattr(code, name)(left, right)
            pair = getattr(code, f"s{name}_with_overflow")(left, right)
            self.require(code.extract_value(pair, 1), "==", ir.IntType(1)(0))
            return code.extract_value(pair, 0)
        if isinstance(operator, ast.LShift | ast.RShift):
            self.require(right, "<", _WORD(64), signed=False)
            if isinstance(operator, ast.RShift):
                return code.ashr(left, right)
            self.require(code.ashr(shifted := code.shl(left, right), right), "==", left)
            return shifted
        if isinstance(operator, ast.FloorDiv | ast.Mod):
            self.require(right, ">", _WORD(0))
            # Python rounds down. For negative x that is ~(~x // d), and `sign` makes the two complements.
            sign = code.ashr(left, _WORD(63))
            quotient = code.xor(code.udiv(code.xor(left, sign), right), sign)
            return quotient if isinstance(operator, ast.FloorDiv) else code.sub(left, code.mul(quotient, right))
        raise self.refusal(node)

    def either(self, test: ast.expr, *values: ast.expr) -> ir.Value:
        result = self.variables.alloca(_WORD)
        with self.code.if_else(self.truth(test)) as branches:
            for branch, value in zip(branches, values, strict=True):
                with branch:
                    self.code.store(self.value(value), result)
        return self.code.load(result)

    def short_circuit(self, left: ir.Value, operator: ast.boolop, right: ast.expr) -> ir.Value:
        settled = self.code.block
        with self.code.if_then(self.code.icmp_signed("!=" if isinstance(operator, ast.And) else "==", left, _WORD(0))):
            undecided = self.value(right), self.code.block
        result = self.code.phi(_WORD)
        result.add_incoming(left, settled)
        result.add_incoming(*undecided)
        return result

    def require_builtin(self, name: str) -> None:
        if name in self.names or name in self.kernel.__globals__:
            raise self.refusal(f"`{name}` is not Python's own here")

    def call(self, node: ast.expr, function: ast.expr, arguments: list[ast.expr]) -> ir.Value:
        code, name = self.code, ast.unparse(function)
        if name in ("min", "max") and len(arguments) == 2:
            self.require_builtin(name)
            values = [self.value(argument) for argument in arguments]
            return code.select(code.icmp_signed("<" if name == "min" else ">", *values), *values)
        if name in self.parameters:
            (address,) = self.parameter(function, "Native").values
            signature = ir.FunctionType(_WORD, [_WORD] * len(arguments))
            return code.call(code.inttoptr(address, signature.as_pointer()), [self.value(each) for each in arguments])
        kernel = self.kernel.__globals__.get(name)
        if name in self.names or not inspect.isfunction(kernel) or self.done.get(kernel, self) is None:
            raise self.refusal(node)
        if kernel in (peek, poke):
            return self.access(node, arguments, writes=kernel is poke)
        callee = self.done.get(kernel) or _Translator(code.module, kernel, self.checked, self.done)
        given = [pair for argument in arguments for pair in self.spread(argument)]
        if [(field, each.kind) for field, each in given] != [
            (field.partition(".")[2], each.kind) for field, each in callee.parameters.items()
        ]:
            raise self.refusal(node)
        result = code.call(callee.function, [value for _, each in given for value in each.values])
        self.require(result, "!=", _WORD(FAULT))
        return result

    def access(self, node: ast.expr, arguments: list[ast.expr], writes: bool) -> ir.Value:
        values = [self.value(argument) for argument in arguments]
        if len(values) != 2 + writes or getattr(values[1], "constant", None) not in (1, 4, 8):
            raise self.refusal(node)
        kind = ir.IntType(8 * values[1].constant)
        place = self.code.inttoptr(values[0], kind.as_pointer())
        if not writes:
            return self.code.zext(self.code.load(place), _WORD)
        self.code.store(self.code.trunc(values[2], kind), place)
        return _WORD(0)

    def spread(self, argument: ast.expr) -> list[tuple[str, _Parameter]]:
        """What an argument passes: for a NamedTuple its fields by name, and otherwise one value with no name."""
        text = ast.unparse(argument)
        if text in self.parameters and self.parameters[text].kind != "int":
            return [("", self.parameters[text])]
        fields = [
            (name.partition(".")[2], each) for name, each in self.parameters.items() if name.startswith(text + ".")
        ]
        return fields or [("", _Parameter("int", [self.value(argument)]))]
