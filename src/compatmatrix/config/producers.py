"""Which matrices a matrix consumes, directly or through others."""

from collections.abc import Mapping

from compatmatrix.config.models import Matrix
from compatmatrix.config.shapes import Problems
from compatmatrix.errors import suggestion


def producers_of(name: str, matrices: Mapping[str, Matrix]) -> list[str]:
    """Return the matrix's producer, then that one's, and so on. A cycle is followed once."""
    chain: list[str] = []
    producer = matrices[name].consumes
    while producer is not None and producer in matrices and producer not in chain:
        chain.append(producer)
        producer = matrices[producer].consumes
    return chain


def check_consumes(matrices: Mapping[str, Matrix], problems: Problems) -> None:
    for name, matrix in matrices.items():
        key = f"matrix.{name}.consumes"
        chain = producers_of(name, matrices)
        if matrix.consumes is not None and matrix.consumes not in matrices:
            others = [other for other in matrices if other != name]
            advice = suggestion(matrix.consumes, others, "other matrices")
            problems.add(key, f"no matrix is named {matrix.consumes!r}; {advice}")
        elif name in chain and name == min(chain):
            cycle = " consumes ".join([name, *chain])
            problems.add(key, f"makes a cycle ({cycle}), so no cell could start; remove one")
