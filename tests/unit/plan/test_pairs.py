"""Planning a matrix that consumes another."""

import itertools

import pytest

from compatmatrix.config.load import load_config
from compatmatrix.errors import UsageError
from compatmatrix.plan.cells import with_producers
from compatmatrix.plan.chosen import points
from compatmatrix.plan.constraints import Answer
from compatmatrix.plan.planner import Host, Planner
from compatmatrix.plan.shards import split
from compatmatrix.plan.strategies import choose
from compatmatrix.shared.conditions import holds

EXPORT = '[matrix.export]\naxes.a = ["1", "2", "3"]\naxes.b = ["1", "2", "3"]\n'
SERVE = '[matrix.serve]\nconsumes = "export"\naxes.c = ["1", "2", "3"]\naxes.d = ["1", "2", "3"]\n'


@pytest.fixture
def consumer(tmp_path):
    """`consumer(text)` returns the planner of `serve`, over every cell of `export`."""

    def plan(text):
        (tmp_path / "compatmatrix.toml").write_text(text)
        config = load_config(tmp_path / "compatmatrix.toml")
        host = Host("3.11", "linux")
        export = Planner(config, "export", host, ask=lambda question: ("7.0",))
        cells = export.cells(export.product() if export.has_product else [])
        return Planner(config, "serve", host, None, cells)

    return plan


def full(planner):
    return planner.cells(planner.product())


def chosen_by(strategy, planner):
    chosen = choose(planner, strategy, lambda spec: Answer.YES, lambda *_: True, lambda spec: "")
    return chosen, planner.cells(points(planner, chosen.rows))


def value_pairs(cells):
    return {pair for cell in cells for pair in itertools.combinations(cell.all_axes.items(), 2)}


def test_each_cell_is_paired_with_each_producer_and_they_share_its_lock(consumer):
    cells = full(consumer(EXPORT + SERVE))
    assert (len(cells), len({cell.lock_name for cell in cells})) == (81, 9)
    assert cells[1].id == "serve-c1-d2-from-export-a1-b1"
    assert [cell.id for cell in with_producers(cells[:2])][:2] == ["export-a1-b1", cells[0].id]


def test_rules_read_the_producer_and_split_a_lock_only_where_they_must(consumer):
    rules = """
    rules = [
      { when = ["export.a>=3", "c<2"], exclude = true },
      { when = "export.b==1", deps = ["extra"] },
      { when = "export.a==9", exclude = true },
    ]
    """
    planner = consumer(EXPORT + SERVE + rules)
    cells = full(planner)
    assert len(cells) == 81 - 9
    assert len({(cell.lock_name, cell.spec) for cell in cells}) == 18
    assert all(("extra" in c.spec.requirements) == (c.producer.axes["b"] == "1") for c in cells)
    assert planner.idle_rules() == ["matrix.serve.rules[2] matches no cell: export.a==9"]


def test_a_rule_sees_the_release_that_the_producers_latest_stands_for(consumer):
    export = '[matrix.export]\naxes.a = ["1", "latest"]\n'
    cells = full(consumer(export + SERVE + 'rules = { when = "export.a>=7", exclude = true }'))
    assert {cell.producer.id for cell in cells} == {"export-a1"}


def test_pairwise_covers_both_sides_with_few_cells(consumer):
    rule = 'rules = { when = ["a==1", "b==1"], exclude = true }\n'
    planner = consumer(EXPORT + rule + SERVE)
    chosen, cells = chosen_by("pairwise", planner)
    assert value_pairs(cells) == value_pairs(full(planner))
    assert len(cells) <= 12
    assert chosen.impossible == []


def test_pairwise_takes_a_producer_of_explicit_cells_as_one_axis(consumer):
    export = (
        '[matrix.export]\ncells = [{ a = "1" }, { a = "2", b = "1" }, { label = "x", a = "1" }]\n'
    )
    _, cells = chosen_by("pairwise", consumer(export + SERVE))
    assert len({(cell.producer.id, cell.axes["c"]) for cell in cells}) == len(cells) == 9


def test_a_shard_has_the_producer_of_each_of_its_pairs(consumer):
    shards = split(with_producers(full(consumer(EXPORT + SERVE))), 4, {})
    assert sorted(map(len, shards)) == [20, 20, 20, 30]
    assert all(cell.first_producer in shard for shard in shards for cell in shard)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EXPORT + SERVE.replace('"export"', '"exprt"'), "did you mean 'export'"),
        (EXPORT + 'consumes = "serve"\n' + SERVE, "export consumes serve consumes export"),
        (EXPORT + 'consumes = "export"\n', "makes a cycle"),
        (EXPORT + SERVE + 'rules = { when = "export.c<2", exclude = true }', "'export.c' is not"),
    ],
)
def test_mistakes_are_named(consumer, text, message):
    with pytest.raises(UsageError, match=message):
        consumer(text)


def test_a_dotted_name_is_a_producers_only_where_there_is_such_a_producer():
    package = {"tf-keras": "2", "platform": "linux"}
    pair = package | {"tf.platform": "linux", "tf.keras": "3", "tf.python": "3.9.18"}
    assert holds(["tf.keras==2"], package)
    assert holds(["TF.Keras==3", "tf-keras==2", "tf.python==3.9"], pair)
    assert not holds(["tf.keras"], package | {"tf.platform": "linux"})
