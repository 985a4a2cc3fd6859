#!/bin/sh
# Records shop.py with four profilers, replacing the files in ../recordings.
#
# Needs gcc, Python's headers and libprofiler (Debian: python3-dev libgoogle-perftools-dev), and
# austin and py-spy on PATH and yep importable (PyPI: austin-dist py-spy yep).
# The program runs in the directory given as the argument, whose path ends up in the recordings.
set -eu
python=${PYTHON:-/usr/bin/python3}
here=$(cd "$(dirname "$0")" && pwd)
directory=${1:?usage: record.sh EMPTY_DIRECTORY}

mkdir -p "$directory"
cp "$here/shop.py" "$here/checksum.c" "$directory"
cd "$directory"
include=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
gcc -O2 -g -shared -fPIC -I"$include" checksum.c -o checksum.so

"$python" -m cProfile -o shop.prof "$PWD/shop.py"
austin --interval 4ms --output shop.austin "$python" "$PWD/shop.py"
# py-spy can exit with an error after writing its file, when it finds that the program has ended.
py-spy record --rate 250 --full-filenames --format speedscope --output shop.speedscope.json \
    -- "$python" "$PWD/shop.py" || test -s shop.speedscope.json
CPUPROFILE_FREQUENCY=250 "$python" -m yep -o shop.yep.prof -- shop.py

cp shop.prof shop.austin shop.speedscope.json shop.yep.prof checksum.so "$here/../recordings"
