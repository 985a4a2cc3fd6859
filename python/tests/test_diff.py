import pytest

import profconv
from support import assert_same_rows, command, command_rows, make


def run(cost, noise=0):
    return f"m;a {90000 + noise}\nm;b 80000\nm;d 70000\nm;c {cost}\n"


def sides(before, after):
    return profconv.read(make("base.folded", before)), profconv.read(make("new.folded", after))


@pytest.mark.parametrize(
    ("before", "after", "verdict", "code"),
    [
        (run(50000), run(50010), "pass", 0),
        (run(50000), run(150000), "fail", 3),
        ("m;a 9\nm;b 8\nm;c 5\n", "m;a 9\nm;b 8\nm;c 9\n", "inconclusive", 4),
    ],
)
def test_the_verdict_and_the_rows_are_the_commands(before, after, verdict, code):
    comparison = profconv.diff(*sides(before, after), fail_above=25)
    assert comparison.verdict == verdict
    arguments = ["diff", "base.folded", "new.folded", "--fail-above", "25"]
    assert_same_rows(comparison.functions(), command_rows(*arguments, code=code))
    assert comparison.render("json") == command(*arguments, "--to", "json", "-o", "-", code=code).stdout


def test_a_regression_names_its_function():
    comparison = profconv.diff(*sides(run(50000), run(150000)), fail_above=25)
    (regression,) = comparison.regressions()
    assert (regression["function"], regression["verdict"], regression["basis"]) == ("c", "fail", "self")
    assert regression["percent"] == pytest.approx(200)
    assert comparison.totals == (290000, 390000)
    assert comparison._repr_html_().startswith('<iframe title="profconv" sandbox="allow-scripts"')
    comparison.write("diff.md")
    with open("diff.md", encoding="utf-8") as file:
        assert "50,000 → 150,000" in file.read()


def test_shaping_holds_whether_it_came_before_or_with_the_call():
    base, new = sides(run(50000), run(150000))
    assert profconv.diff(base, new, fail_above=25, ignore="^c$").totals == (240000, 240000)
    assert profconv.diff(base.shape(ignore="^c$"), new.shape(ignore="^c$")).totals == (240000, 240000)
    assert profconv.diff(base.shape(ignore="^c$"), new, ignore="^d$").totals == (170000, 320000)
    assert profconv.diff(base, new, fail_total_above=10).verdict == "fail"
    assert profconv.diff(base, new, fail_above=25, min_share=50).verdict == "pass"


def test_runs_are_means():
    for number in range(3):
        make(f"base/{number}", run(50000, number))
        make(f"new/{number}", run(150000, number))
    base, new = (profconv.read(side, labels="source") for side in ("base", "new"))
    comparison = profconv.diff(base, new, fail_above=25, runs=True)
    assert (comparison.totals, comparison.verdict) == ((290001, 390001), "fail")
    with pytest.raises(profconv.OptionError, match="source"):
        profconv.diff(profconv.read("base"), new, runs=True)


def test_a_gate_refuses_damaged_files_and_limits_that_are_no_numbers():
    make("new/a", run(50000))
    make("new/b.prof", "")
    base = profconv.read(run(50000).encode())
    with pytest.warns(profconv.ProfileWarning):
        new = profconv.read("new")
    assert profconv.diff(base, new).verdict == "pass"
    with pytest.raises(profconv.InputError, match="the new side: 1 of the inputs is damaged"):
        profconv.diff(base, new, fail_above=25)
    for limit in -1, float("nan"):
        with pytest.raises(profconv.OptionError):
            profconv.diff(base, base, fail_above=limit)


def test_paths_are_read_with_the_labels_and_the_budgets_that_they_need():
    for number in range(3):
        make(f"base/{number}/a", run(50000, number))
        make(f"new/{number}/a", run(150000, number))
        make(f"new/{number}/b", run(7, number))
    make("profconv.toml", 'fail-above = 25\nruns = true\nper = "source"\n')
    comparison = profconv.diff("base", "new", budgets="profconv.toml")
    assert (comparison.verdict, comparison.added, comparison.totals) == ("fail", ["b"], (290001, 390001))
    assert comparison.regressions()[0]["found_in"] == ["a"]
    assert profconv.diff("base", "new", budgets="profconv.toml", min_gain=100000).verdict == "pass"
    with pytest.raises(profconv.InputError):
        profconv.diff("a", "b")
    with pytest.raises(TypeError, match="an input must be"):
        profconv.diff(1, 2)


def test_a_comparison_is_rendered_by_test():
    for side, cost in ("base", 50000), ("new", 150000):
        make(f"{side}/a.pstat", run(cost))
        make(f"{side}/a.pstat.json", '{"test": "test_pay"}')
    assert b"test_pay" in profconv.diff("base", "new").render("table", by="test")
