import copy
import json
import os
import pickle
import re
from pathlib import Path

import pytest

import profconv
from support import DATA, RECORDINGS, REPOSITORY, assert_same_rows, command, command_rows, make

FOLDED = b"main;load;parse 30\nmain;load 5\nmain;render;parse 7\n"
SHOP = [RECORDINGS / f"shop.{ending}" for ending in ("prof", "austin", "speedscope.json")]
FORMATS = re.search(r"One of (.*?); several", " ".join(command("--help").stdout.decode().split()))[1].split(
    ", "
)


def test_figures_of_a_profile_that_can_be_added_up_by_hand():
    profile = profconv.read(FOLDED)
    costs = [(row["function"], row["self"], row["inclusive"], row["calls"]) for row in profile.functions()]
    assert costs == [
        ("parse", 37, 37, None),
        ("load", 5, 35, None),
        ("main", 0, 42, None),
        ("render", 0, 7, None),
    ]
    assert [(row["function"], row["inclusive"]) for row in profile.callers("parse")] == [
        ("load", 30),
        ("render", 7),
    ]
    assert [(row["function"], row["inclusive"]) for row in profile.callees("main")] == [
        ("load", 35),
        ("render", 7),
    ]
    stacks = {";".join(frame.function for frame in stack.frames): stack.value for stack in profile.stacks()}
    assert stacks == {"main;load;parse": 30, "main;load": 5, "main;render;parse": 7}


def test_names_stay_as_they_are():
    assert profconv.read(b"m;=cmd() 1\n").functions()[0]["function"] == "=cmd()"


@pytest.mark.parametrize("inputs", [SHOP[:1], SHOP[1:2], SHOP], ids=["graph", "samples", "both"])
def test_rows_are_those_of_the_csv(inputs):
    profile = profconv.read(inputs, labels="source")
    assert_same_rows(profile.functions(), command_rows(*inputs))
    assert_same_rows(profile.callees("checkout"), command_rows(*inputs, "--callees", "checkout"))
    assert_same_rows(profile.callers("checkout"), command_rows(*inputs, "--callers", "checkout"))
    assert_same_rows(profile.by("file"), command_rows(*inputs, "--by", "file"))
    assert_same_rows(profile.by("source", "package"), command_rows(*inputs, "--by", "source,package"))


def test_a_listing_is_that_of_the_csv():
    root = REPOSITORY / "examples/program"
    rows = profconv.read(SHOP[1]).listing("checkout$", root)
    assert_same_rows(rows, command_rows(SHOP[1], "--list", "checkout$", "--source-root", root))


def test_stacks_of_a_call_graph_are_marked_and_add_up():
    profile = profconv.read(SHOP[0])
    assert all(stack.estimated for stack in profile.stacks())
    assert sum(stack.value for stack in profile.stacks()) == profile.total()


def with_flags(output):
    """A table's hints name the module's keywords, where the command's name its flags."""
    option = re.compile(rb"the option \\?`(\w+)\\?`")
    return option.sub(lambda found: b"--" + found[1].replace(b"_", b"-"), output)


# The module keeps no time order, which the command's trace and firefox have.
@pytest.mark.filterwarnings("ignore::profconv.ProfileWarning")
@pytest.mark.parametrize("to", [name for name in FORMATS if name not in ("trace", "firefox")])
def test_every_format_has_the_commands_bytes(to):
    profile = profconv.read(SHOP, all_labels=True).shape(hide="checkout$")
    expected = command(*SHOP, "--hide", "checkout$", "--to", to, "-o", "-").stdout
    assert with_flags(profile.render(to)) == expected


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({"package": "shop"}, "--package shop"),
        ({"focus": ["checkout", "sleep"]}, "--focus checkout --focus sleep"),
        ({"ignore": "checkout"}, "--ignore checkout"),
        ({"show": "main|checkout"}, "--show main|checkout"),
        ({"drop": "stdlib"}, "--drop stdlib"),
        ({"rename": {"checkout": "pay"}}, "--rename checkout=pay"),
        ({"paths": "full"}, "--paths full"),
        ({"map_path": {"/": "/moved/"}, "paths": "full"}, "--map-path /=/moved/ --paths full"),
        ({"where": {"format": ["pstats", "austin"]}}, "--where format=pstats --where format=austin"),
        ({"where": [("format", "pstats")], "metric": "calls"}, "--where format=pstats --metric calls"),
        ({"group_by": "format"}, "--group-by format"),
    ],
)
def test_options_of_shaping_do_what_the_commands_do(options, arguments):
    shaped = profconv.read(SHOP, labels="format").shape(**options).render("collapsed")
    assert shaped == command(*SHOP, *arguments.split(), "--to", "collapsed", "-o", "-").stdout
    assert shaped != profconv.read(SHOP).render("collapsed")


@pytest.mark.parametrize(
    ("to", "options", "arguments"),
    [
        ("svg", {"inverted": True}, "--inverted"),
        ("svg", {"icicle": True, "title": "T"}, "--icicle --title T"),
        ("collapsed", {"lines": True}, "--lines"),
        ("table", {"sort": ["name", "self"], "top": 3}, "--sort name,self --top 3"),
        ("table", {"by": "package"}, "--by package"),
        ("table", {"rows": "checkout"}, "--rows checkout"),
        ("markdown", {"callers": "checkout", "callees": "main"}, "--callers checkout --callees main"),
        ("table", {"list": "checkout", "source_root": "program"}, "--list checkout --source-root program"),
    ],
)
def test_options_of_writing_do_what_the_commands_do(to, options, arguments, monkeypatch):
    monkeypatch.chdir(REPOSITORY / "examples")
    profile = profconv.read(SHOP[1])
    expected = command(SHOP[1], *arguments.split(), "--to", to, "-o", "-").stdout
    assert with_flags(profile.render(to, **options)) == expected
    assert profile.render(to, **options) != profile.render(to)


def test_each_shape_narrows_the_last_and_keeps_its_metric():
    profile = profconv.read(FOLDED)
    assert profile.shape(focus="parse").shape(focus="load").total() == 30
    assert profile.total() == 42
    assert profconv.read(SHOP[0]).shape(metric="calls").shape(hide="main").metric == "calls"


def test_a_second_shape_is_the_command_on_the_json_of_the_first():
    command(*SHOP, "--package", "shop", "--rename", "checkout=pay", "-o", "first.json")
    expected = command("first.json", "--focus", "pay", "--to", "collapsed", "-o", "-").stdout
    first = profconv.read(SHOP, all_labels=True).shape(package="shop", rename={"checkout": "pay"})
    assert b"pay" in expected
    assert first.shape(focus="pay").render("collapsed") == expected


def test_a_filter_that_matches_nothing_warns():
    with pytest.warns(profconv.ProfileWarning, match="nothing"):
        assert profconv.read(FOLDED).shape(focus="nothing").total() == 0


def test_labels_split_select_and_must_have_been_read():
    make("runs/a", "m;f 1\n")
    make("runs/b", "m;f 10\nm;g 100\n")
    profile = profconv.read("runs", labels="source").shape(ignore="^g$")
    assert {key: part.total() for key, part in profile.split_by("source").items()} == {
        "runs/a": 1,
        "runs/b": 10,
    }
    assert profile.shape(where={"source": "runs/b"}).total() == 10
    assert [stack.labels for stack in profile.stacks("source")] == [
        {"source": "runs/a"},
        {"source": "runs/b"},
    ]
    assert [stack.value for stack in profile.stacks()] == [11]
    with pytest.raises(profconv.OptionError, match=r"pass labels=\['source'\]"):
        profconv.read("runs", all_labels=True).shape(where={"source": "runs/b"})


@pytest.mark.parametrize(
    "wrong",
    [
        lambda profile: profile.shape(focus="("),
        lambda profile: profile.shape(drop="nothing"),
        lambda profile: profile.shape(paths="short"),
        lambda profile: profile.shape(rename="a=b"),
        lambda profile: profile.callers("("),
        lambda profile: profile.render("nothing"),
        lambda profile: profile.render("table", sort="nothing"),
        lambda profile: profile.render("table", top=-1),
        lambda profile: profile.render("svg", by="file"),
        lambda profile: profile.write("out.nothing"),
        lambda profile: profconv.merge([]),
    ],
)
def test_wrong_options_raise_an_option_error(wrong):
    with pytest.raises(profconv.OptionError):
        wrong(profconv.read(FOLDED))


def test_a_missing_metric_raises_and_names_those_that_there_are():
    with pytest.raises(profconv.InputError, match="they have samples"):
        profconv.read(FOLDED).shape(metric="cpu")


def test_a_merge_is_a_read_of_all():
    parts = [profconv.read(path) for path in SHOP]
    whole = profconv.read(SHOP)
    merged = profconv.merge(parts)
    assert (merged.render("json"), merged.account()) == (whole.render("json"), whole.account())
    alike = profconv.merge(part.shape(package="shop") for part in parts)
    assert alike.render("collapsed") == whole.shape(package="shop").render("collapsed")


def test_profiles_that_were_shaped_differently_keep_their_filters_in_a_merge():
    profile = profconv.read(FOLDED)
    assert profconv.merge([profile.shape(focus="render"), profile]).total() == 7 + 42
    graph = profconv.read(SHOP[0])
    assert profconv.merge([graph.shape(metric="calls"), graph]).total() == 2 * graph.total("calls")
    with pytest.raises(profconv.OptionError, match="different metric"):
        profconv.merge([graph.shape(metric="calls"), graph.shape(metric="time")])


def test_a_file_is_written_whole_or_not_at_all_and_never_over_an_input():
    profile = profconv.read(make("in.folded", "m;a 1\n"))
    make("out.folded", "old").chmod(0o604)
    with pytest.raises(profconv.OptionError):
        profile.write("out.folded", rows="a")
    assert Path("out.folded").read_text() == "old"
    profile.write("out.folded")
    assert (Path("out.folded").read_text(), os.stat("out.folded").st_mode & 0o777) == ("m;a 1\n", 0o604)
    with pytest.raises(profconv.OutputError, match="cannot write missing/out.svg"):
        profile.write("missing/out.svg")
    with pytest.raises(profconv.OutputError, match="is an input"):
        profile.write("./in.folded")
    profile.write("in.folded", "json", force=True)
    assert json.loads(Path("in.folded").read_text())["profconv"] == 1
    assert sorted(os.listdir()) == ["in.folded", "out.folded"]


@pytest.mark.filterwarnings("ignore::profconv.ProfileWarning")
@pytest.mark.parametrize("folder", sorted(path.name for path in DATA.iterdir() if path.is_dir()))
def test_a_pickle_keeps_every_figure_label_and_entry(folder):
    make("extra.folded", "m;a 1\n")
    profile = profconv.read([DATA / folder, "extra.folded"], all_labels=True, labels="source")
    restored = pickle.loads(pickle.dumps(profile))
    assert restored.render("json") == profile.render("json")
    assert restored.account() == profile.account()


def test_a_pickle_keeps_the_shape():
    shaped = profconv.read(SHOP[0]).shape(hide="checkout$", metric="calls")
    assert copy.deepcopy(shaped).render("svg") == shaped.render("svg")


def test_a_damaged_pickle_raises():
    restore, (packed, *rest) = profconv.read(SHOP).__reduce__()
    flipped = packed[:99] + bytes([packed[99] ^ 1]) + packed[100:]
    for damaged in packed[:-5], flipped, b"":
        with pytest.raises(profconv.InputError, match="damaged"):
            restore(damaged, *rest)
