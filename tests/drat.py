"""Plain forward checkers of DRAT and LRAT, for small proofs. The image's tests use drat-trim and lrat-check."""

from collections import defaultdict


def numbers(data):
    code = shift = 0
    for byte in data:
        code, shift = code | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield -(code >> 1) if code & 1 else code >> 1
            code = shift = 0


def lemmas(proof):
    """Each step: whether it deletes, and its clause."""
    if b"\0" not in proof:
        for line in proof.decode().splitlines():
            yield line.startswith("d"), [int(word) for word in line.removeprefix("d").split()[:-1]]
        return
    assert proof.endswith(b"\0")
    for step in proof.split(b"\0")[:-1]:
        assert step[:1] in (b"a", b"d")
        yield step[:1] == b"d", list(numbers(step[1:]))


class Checker:
    """As in drat-trim, a literal that unit propagation has fixed stays fixed whatever is deleted."""

    def __init__(self):
        self.copies, self.watchers = defaultdict(list), defaultdict(list)
        self.holders, self.fixed, self.refuted = defaultdict(set), set(), False

    def conflicts(self, assumed, true):
        """Propagates into `true`."""
        pending = list(assumed)
        for literal in pending:
            if -literal in true:
                return True
            if literal in true:
                continue
            true.add(literal)
            watchers, self.watchers[-literal] = self.watchers[-literal], []
            for clause in filter(None, watchers):
                if clause[0] == -literal:
                    clause[0], clause[1] = clause[1], clause[0]
                if clause[0] not in true:
                    if place := next((at for at in range(2, len(clause)) if -clause[at] not in true), None):
                        clause[1], clause[place] = clause[place], clause[1]
                    else:
                        pending.append(clause[0])
                self.watchers[clause[1]].append(clause)
        return False

    def add(self, literals):
        key = frozenset(literals)
        if self.copies[key]:
            self.copies[key].append([])
            return
        self.copies[key].append(clause := sorted(key, key=lambda literal: -literal in self.fixed))
        for literal in key:
            self.holders[literal].add(key)
        for literal in clause[:2] if len(clause) > 1 else ():
            self.watchers[literal].append(clause)
        if len(clause) < 2 or -clause[1] in self.fixed:
            self.refuted |= not clause or self.conflicts(clause[:1], self.fixed)

    def delete(self, literals):
        if copies := self.copies[frozenset(literals)]:
            copies.pop().clear()

    def implies(self, clause):
        return self.conflicts([-literal for literal in clause], set(self.fixed))

    def allows(self, clause):
        if self.implies(clause):
            return True
        if not clause or -clause[0] in self.fixed:
            return False
        return all(
            self.implies({*clause, *(key - {-clause[0]})}) for key in self.holders[-clause[0]] if self.copies[key]
        )


def refutes(clauses, proof):
    checker = Checker()
    for clause in clauses:
        checker.add(clause)
    for deleted, clause in lemmas(proof):
        if checker.refuted:
            break
        if deleted:
            checker.delete(clause)
        elif checker.allows(clause):
            checker.add(clause)
        else:
            return False
    return checker.refuted


def numbered_lemmas(proof):
    """Each LRAT lemma's number, clause and hints."""
    if b"\0" in proof:
        parts = iter(proof.split(b"\0")[:-1])
        for part in parts:
            if part[:1] == b"a":
                number, *clause = numbers(part[1:])
                yield number, clause, list(numbers(next(parts)))
        return
    for line in proof.decode().splitlines():
        if "d" not in line:
            number, *rest = map(int, line.split())
            yield number, rest[: rest.index(0)], rest[rest.index(0) + 1 : -1]


def refutes_by_hints(clauses, proof):
    known = dict(enumerate(clauses, 1))
    for number, clause, hints in numbered_lemmas(proof):
        false = set(clause)
        for hint in hints:
            if not (free := set(known[hint]) - false):
                break
            if len(free) > 1:
                return False
            false.add(-free.pop())
        else:
            return False
        if number in known:
            return False
        known[number] = clause
    return [] in known.values()
