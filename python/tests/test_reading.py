import cProfile
import pickle
import pstats
import warnings
from pathlib import Path

import pytest

import profconv
from support import DATA, RECORDINGS, command, make

PYTHON_TOTALS = [line.split() for line in (DATA / "python-totals.txt").read_text().splitlines()]


@pytest.mark.filterwarnings("ignore::profconv.ProfileWarning")
@pytest.mark.parametrize(("name", "time", "calls"), PYTHON_TOTALS)
def test_totals_are_those_that_python_found(name, time, calls):
    profile = profconv.read(DATA / name)
    assert profile.total() == pytest.approx(int(time), rel=1e-4)
    assert profile.total("calls") == int(calls)


def test_paths_bytes_and_lists_of_them_add_up():
    make("runs/a.folded", "main;a 1\n")
    make("b.folded", "main;b 10\n")
    profile = profconv.read(["runs", Path("b.folded"), b"main;a 100\n", bytearray(b"main;x 1000\n")])
    assert profile.total() == 1111
    paths = [entry["path"] for entry in profile.account()]
    assert paths == ["<memory 1>", "<memory 2>", "b.folded", "runs/a.folded"]
    assert profconv.read(Path().glob("*.folded")).total() == 10


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@pytest.mark.parametrize("wrap", [lambda profiler: profiler, pstats.Stats])
def test_a_profiler_in_memory_is_read_with_its_calls(wrap):
    profiler = cProfile.Profile()
    profiler.runcall(fibonacci, 10)
    profile = profconv.read(wrap(profiler))
    (row,) = [row for row in profile.functions() if row["function"] == "fibonacci"]
    assert (row["calls"], row["primitive_calls"]) == (177, 1)
    assert profile.total() == pytest.approx(pstats.Stats(profiler).total_tt * 1e9, abs=10)


def test_options_of_reading():
    make("runs/a.x", "m;a 1\n")
    make("runs/old/b.x", "m;a 10\n")
    assert profconv.read("runs", exclude="old").total() == 1
    assert profconv.read("runs", include=["b.*"]).total() == 10
    timed = profconv.read("runs", input_metric="cpu:ms", format="collapsed")
    assert (timed.metric, timed.metrics["cpu"], timed.total()) == ("cpu", "nanoseconds", 11_000_000)
    for name in ("first", "copy"):
        make(f"timed/{name}", "# austin: 3.7.0\nP1;T0:1;x.py:a:1 5\n")
    assert profconv.read("timed").total() == 5000
    assert profconv.read("timed", keep_all=True).total() == 10_000
    assert profconv.read("timed", time="2us..").total() == 3000


def test_symbols_give_native_frames_their_names():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        profile = profconv.read(RECORDINGS / "shop.yep.prof", symbols=RECORDINGS)
    assert any(row["file"].endswith("checksum.c") for row in profile.functions())


def cut_profile():
    return (RECORDINGS / "shop.prof").read_bytes()[:200]


def test_a_damaged_file_in_a_directory_is_a_warning_in_the_commands_words():
    make("runs/good.folded", "m;a 1\n")
    make("runs/cut.prof", cut_profile())
    with pytest.warns(profconv.ProfileWarning) as caught:
        profile = profconv.read("runs")
    (warning,) = caught
    assert f"warning: {warning.message}\n" in command("runs").stderr.decode()
    assert warning.filename == __file__
    assert [entry["status"] for entry in profile.account()] == ["failed", "read"]
    with pytest.raises(profconv.InputError, match=r"(?s)cut\.prof.*1 of the inputs is damaged"):
        profconv.read("runs", strict=True)


@pytest.mark.parametrize("name", ["cut.prof", "missing.prof", "empty"])
def test_bad_input_raises_with_the_commands_message_and_the_account(name):
    make("cut.prof", cut_profile())
    Path("empty").mkdir()
    with pytest.raises(profconv.InputError) as caught:
        profconv.read(name)
    said = command(name, code=1).stderr.decode().replace("error: ", "").replace("; nothing is written", "")
    assert str(caught.value) == said.rstrip()
    expected = [] if name == "empty" else ["failed"]
    assert [entry["status"] for entry in pickle.loads(pickle.dumps(caught.value)).account] == expected


@pytest.mark.filterwarnings("ignore::profconv.ProfileWarning")
@pytest.mark.parametrize("path", sorted(RECORDINGS.glob("shop.*")), ids=lambda path: path.name)
def test_cut_bytes_are_read_in_part_or_raise(path):
    content = path.read_bytes()
    whole = profconv.read(content).total()
    refused = 0
    for length in range(0, len(content), len(content) // 20):
        try:
            assert profconv.read(content[:length]).total() <= whole
        except profconv.InputError:
            refused += 1
    assert refused > 0


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"format": "nothing"}, profconv.OptionError),
        ({"include": "["}, profconv.OptionError),
        ({"input_metric": "cpu"}, profconv.OptionError),
        ({"symbols": "nowhere"}, profconv.InputError),
        ({"symbol": "."}, TypeError),
        ({"labels": [1]}, TypeError),
    ],
)
def test_wrong_options_raise(options, error):
    with pytest.raises(error):
        profconv.read(b"m;a 1\n", **options)


def test_what_is_no_input_is_a_type_error():
    with pytest.raises(TypeError, match="not int"):
        profconv.read(3)
