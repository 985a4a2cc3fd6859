"""The module and the command as parts of a process: threads, forks, signals, panics and exit codes."""

import importlib.metadata
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import profconv
from profconv import _native
from support import COMMAND, command, make

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these use named pipes and signals")


def python(script):
    """Run a script apart, so that a deadlock fails one test and does not hang them all."""
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def start_with_ctrl_c(*arguments):
    """Start a program with SIGINT as a terminal leaves it, even if the tests run in the background."""
    return subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_a_panic_is_an_exception_and_work_goes_on():
    with pytest.raises(profconv.InternalError, match="a test asked for this"):
        _native.panic()
    assert profconv.read(b"m;a 1\n").total() == 1


def test_python_runs_while_a_file_is_read():
    # The reader cannot finish until Python has written, and Python cannot write until the reader has begun.
    os.mkfifo("pipe")
    script = """
        import threading, profconv
        def write():
            with open("pipe", "w") as pipe:
                pipe.write("m;a 7\\n")
        threading.Thread(target=write).start()
        print(profconv.read("pipe").total())
    """
    assert python(script) == "7\n"


def test_calls_that_wait_hold_up_no_others():
    script = """
        import concurrent.futures, os, profconv
        os.environ["RAYON_NUM_THREADS"] = "1"
        os.mkfifo("pipe")
        with concurrent.futures.ThreadPoolExecutor(8) as threads:
            waiting = threads.submit(profconv.read, "pipe")
            with open("pipe", "w") as pipe:
                shared = profconv.read(b"m;a 1\\n")
                print(set(threads.map(shared.render, ["collapsed"] * 50)))
                pipe.write("m;a 7\\n")
            print(waiting.result().total())
    """
    assert python(script) == "{b'm;a 1\\n'}\n7\n"


def test_a_forked_child_can_read_in_parallel():
    for number in range(200):
        make(f"runs/{number}", "m;a 1\n")
    script = """
        import multiprocessing, profconv
        print(profconv.read("runs").total())
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(profconv.merge(pool.map(profconv.read, ["runs", "runs"])).total())
    """
    assert python(script) == "200\n400\n"


def test_ctrl_c_interrupts_a_read():
    os.mkfifo("pipe")
    script = "import profconv\ntry: profconv.read('pipe')\nexcept KeyboardInterrupt: print('interrupted')"
    with start_with_ctrl_c(sys.executable, "-c", script) as process, open("pipe", "w"):
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[0] == b"interrupted\n"


def test_ctrl_c_ends_the_command_while_it_reads():
    os.mkfifo("pipe")
    with start_with_ctrl_c(COMMAND, "pipe") as process, open("pipe", "w"):
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120) == (b"", b"")
    assert process.returncode == -signal.SIGINT


def test_ctrl_c_ends_the_command_while_it_writes_and_leaves_no_file():
    # The report is longer than a pipe holds, so the command waits there with its first output staged.
    for number in range(2000):
        make(f"runs/{number}", f"m;a {number + 1}\n")
    os.mkfifo("pipe")
    with start_with_ctrl_c(COMMAND, "runs", "-o", "out.svg", "--report", "pipe") as process, open("pipe"):
        assert list(Path().glob(".profconv-*"))
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120) == (b"", b"")
    assert process.returncode == -signal.SIGINT
    assert sorted(os.listdir()) == ["pipe", "runs"]


def test_exit_codes_and_the_version():
    assert b"error: missing" in command("missing", code=1).stderr
    assert b"Usage: profconv " in command("--no-such-option", code=2).stderr
    assert command("--version").stdout.decode() == f"profconv {profconv.__version__}\n"
    assert importlib.metadata.version("profconv") == profconv.__version__


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_reaches_the_command_and_the_module():
    name = make(os.fsdecode(b"caf\xe9"), "m;a 3\n")
    assert command(name, "--to", "collapsed", "-o", "-").stdout == b"m;a 3\n"
    script = "import os, pickle, profconv; print(pickle.loads(pickle.dumps(profconv.read('.'))).total())"
    assert python(script) == "3\n"
