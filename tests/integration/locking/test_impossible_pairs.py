"""Pairwise says why a pair cannot exist."""


def test_each_impossible_pair_has_its_clash(project, index):
    index.add("a", "1.0.0", requires=["c<2"])
    index.add("a", "2.0.0")
    index.add("b", "1.0.0")
    index.add("b", "2.0.0", requires=["c>=2"])
    index.add("c", "1.0.0")
    index.add("c", "2.0.0")
    index.add("c", "3.0.0", tag="cp27-none-any")
    project.matrix("""
        strategy = "pairwise"
        as-of = "2024-01-01"
        axes = { a = ["1.0.0", "2.0.0"], b = ["1.0.0", "2.0.0"], c = ["1.0.0", "2.0.0", "3.0.0"] }
        rules = [{ when = ["a>=2", "c<2"], exclude = true, reason = "Not supported" }]
    """)
    locked = project.cli("lock", "--json", code=0)
    coverage = locked.json["coverage"]["m"]
    reasons = {
        " ".join(name + version[0] for name, version in pair.items()): [
            c["reason"] for c in clashes
        ]
        for pair, clashes in zip(coverage["impossible"], coverage["clashes"], strict=True)
    }
    (direct,) = reasons["a1 c2"]
    assert "depends on c<2" in direct
    assert reasons["a2 c1"] == ["a rule excludes a>=2 and c<2: Not supported"]
    (no_wheel,) = reasons["b1 c3"]
    assert no_wheel.startswith("c==3.0.0 has no file for Python")
    assert all(side in " ".join(reasons["a1 b2"]) for side in ("on c<2", "on c>=2"))
    assert f"  a 1.0.0 with c 2.0.0\n    {direct}\n" in locked.err

    index.requests.clear()
    assert project.cli("list", "--json", code=0).json["coverage"]["m"] == coverage
    assert index.requests == []
