"""A plain forward DRAT checker, for small proofs. The image's tests use drat-trim."""

from collections import defaultdict


def lemmas(proof):
    """The added clauses. Deletions only speed a check up, unless a later step is RAT."""
    if b"\0" not in proof:
        for line in proof.decode().splitlines():
            yield line.startswith("d"), [int(word) for word in line.removeprefix("d").split()[:-1]]
        return
    assert proof.endswith(b"\0")
    for step in proof.split(b"\0")[:-1]:
        clause, code, shift = [], 0, 0
        for byte in step[1:]:
            code, shift = code | (byte & 127) << shift, shift + 7
            if byte < 128:
                clause.append(-(code >> 1) if code & 1 else code >> 1)
                code = shift = 0
        yield step[:1] == b"d", clause


def refutes(clauses, proof):
    database, holders = [], defaultdict(list)

    def add(clause):
        database.append(set(clause))
        for literal in clause:
            holders[literal].append(database[-1])

    def implied(clause):
        false = set(clause)
        if any(-literal in false for literal in false):
            return True
        pending = [[c for c in database if len(c) < 2], *(holders[literal] for literal in false)]
        for candidates in pending:
            for candidate in candidates:
                free = candidate - false
                if not free:
                    return True
                if len(free) == 1 and -(unit := free.pop()) not in false:
                    false.add(-unit)
                    pending.append(holders[-unit])
        return False

    for clause in clauses:
        add(clause)
    for deleted, clause in lemmas(proof):
        if not deleted:
            if not (
                implied(clause) or (clause and all(implied({*clause, *c} - {-clause[0]}) for c in holders[-clause[0]]))
            ):
                return False
            add(clause)
    return implied([])
