"""A cluster and servers of S3, HTTP and FTP, all on the loopback address, held against one local run."""

import functools
import gzip
import http.server
import io
import json
import os
import shutil
import signal
import tarfile
import threading
import warnings
import zipfile
from pathlib import Path

import boto3
import pytest
from distributed import Client, LocalCluster
from moto.server import ThreadedMotoServer
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

import profconv
import profconv.dask
from support import DATA, RECORDINGS, command, make

# Before any client or worker exists: nothing is to look for credentials anywhere else.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

pytestmark = pytest.mark.filterwarnings("ignore::profconv.ProfileWarning")
LABELS = ["host", "source"]


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def s3():
    """Return a client of the bucket `fleet`, and what fsspec needs to reach it."""
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    credentials = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    bucket = boto3.client("s3", endpoint_url=endpoint, **credentials)
    bucket.create_bucket(Bucket="fleet")
    region = {"region_name": "us-east-1"}
    yield bucket, {"endpoint_url": endpoint, "key": "test", "secret": "test", "client_kwargs": region}
    server.stop()


def upload(bucket, directory):
    for path in Path(directory).rglob("*"):
        if path.is_file():
            bucket.put_object(Bucket="fleet", Key=path.as_posix(), Body=path.read_bytes())


def heap(size):
    costs = f"1: {size} [1: {size}]"
    return f"heap profile: {costs} @ heapprofile\n{costs} @ 0x11\nMAPPED_LIBRARIES:\n"


def sidecar(host):
    return json.dumps({"host": host, "task_name": "deploy"}).encode()


def shop(number):
    """Return a recording that is no copy of one with another number."""
    return (RECORDINGS / "shop.prof").read_bytes().replace(b"shop.py", b"sho%d.py" % number)


def make_fleet(root):
    """Make every kind of file whose fate depends on another file. Return how each must end."""
    files = {
        "ansible/1.pstat": (shop(1), "read"),
        "ansible/1.pstat.json": (sidecar("web1"), "sidecar"),
        "ansible/2.pstat.gz": (gzip.compress(shop(2)), "read"),
        "ansible/2.pstat.json.gz": (gzip.compress(sidecar("web2")), "sidecar"),
        "heaps/p.0001.heap": (heap(1), "left_out"),
        "heaps/p.0002.heap": (heap(2), "left_out"),
        "heaps/p.0010.heap": (heap(10), "read"),
        "heaps/q.0001.heap": (heap(100), "read"),
        "lone/combined.prof": (shop(4), "read"),
        "tests/combined.prof": (shop(5), "read"),
        "tests/deep/a [1].prof": (shop(5), "left_out"),
        "web/a.folded": ("main;a 1\n", "read"),
        "web/b.folded": ("main;b 10\n", "read"),
        "web/cut.prof": (shop(6)[:200], "failed"),
        "web/empty.prof": ("", "failed"),
        "web/notes.txt": ("Nothing to see.\n", "skipped"),
    }
    for name, (content, _) in files.items():
        make(f"{root}/{name}", content)
    ends = {name: end for name, (_, end) in files.items()}

    # Outputs of recordings that are inputs too, and one of a recording that is not.
    command(f"{root}/web/a.folded", f"{root}/web/b.folded", "-o", f"{root}/a-sum.pb.gz")
    command(f"{root}/web/a.folded", "-o", f"{root}/z-shard.json")
    command(make("elsewhere.folded", "main;c 100\n"), "-o", f"{root}/z-other.json")
    ends.update({"a-sum.pb.gz": "left_out", "z-shard.json": "left_out", "z-other.json": "read"})

    with zipfile.ZipFile(f"{root}/job.zip", "w") as archive:
        archive.writestr("3.pstat", shop(3))
        archive.writestr("3.pstat.json", sidecar("web3"))
        archive.writestr("combined.prof", shop(3))
    ends.update(
        {"job.zip:3.pstat": "read", "job.zip:3.pstat.json": "sidecar", "job.zip:combined.prof": "left_out"}
    )
    with tarfile.open(f"{root}/job.tar.gz", "w:gz") as archive:
        for number in 1, 2:
            member = tarfile.TarInfo(f"r.000{number}.heap")
            member.size = len(heap(1000 * number))
            archive.addfile(member, io.BytesIO(heap(1000 * number).encode()))
    ends.update({"job.tar.gz:r.0001.heap": "left_out", "job.tar.gz:r.0002.heap": "read"})
    return ends


def outcome(read, prefix=""):
    """Return all that a run gives, without `prefix` in its paths."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        profile = read()
    said = [str(warning.message) for warning in caught if warning.category is profconv.ProfileWarning]
    everything = [json.loads(profile.render("json")), profile.account(), said]
    everything = json.loads(json.dumps(everything).replace(prefix, ""))
    # The prefix changes the order of paths.
    everything[0]["sources"].sort(key=json.dumps)
    return everything


def assert_is_the_fleet(profile, root, ends):
    assert {entry["path"].removeprefix(f"{root}/"): entry["status"] for entry in profile.account()} == ends
    assert profile.total("samples") == 111
    assert profile.total("inuse_space") == 2110
    assert set(profile.split_by("host")) == {"web1", "web2", "web3", "(none)"}


@pytest.mark.parametrize("batch_files", [1, 3, 1000])
def test_a_directory_gives_what_one_local_run_gives(client, batch_files):
    ends = make_fleet("runs")
    os.link("runs/web/a.folded", "runs/web/link.folded")
    ends["web/link.folded"] = "left_out"

    def read():
        return profconv.dask.read("runs", client, batch_files=batch_files, labels=LABELS)

    assert_is_the_fleet(read(), "runs", ends)
    assert outcome(read) == outcome(lambda: profconv.read("runs", labels=LABELS))


def test_every_fixture_gives_what_one_local_run_gives(client):
    inputs = [DATA, RECORDINGS]
    options = {"all_labels": True, "symbols": [RECORDINGS, DATA / "native"]}
    spread = outcome(lambda: profconv.dask.read(inputs, client, batch_files=4, **options))
    assert spread == outcome(lambda: profconv.read(inputs, **options))


@pytest.mark.parametrize(
    "options",
    [
        {"batch_files": 1},
        {"batch_bytes": 9000, "keep_all": True},
        {"include": "*.pstat"},
        {"exclude": "heaps"},
    ],
    ids=lambda options: "-".join(options),
)
def test_a_bucket_gives_what_one_local_run_gives(client, s3, options):
    bucket, storage = s3
    root = "-".join(options)
    ends = make_fleet(root)
    make(f"{root}/.git/objects/a", "main;x 1000\n")
    upload(bucket, root)
    bucket.put_object(Bucket="fleet", Key=f"{root}/web/", Body=b"")

    def read():
        return profconv.dask.read(
            f"s3://fleet/{root}/", client, storage_options=storage, labels=LABELS, **options
        )

    local = {name: value for name, value in options.items() if not name.startswith("batch")}
    assert outcome(read, "s3://fleet/") == outcome(lambda: profconv.read(root, labels=LABELS, **local))
    if not local:
        assert_is_the_fleet(read(), f"s3://fleet/{root}", ends)


def test_objects_globs_and_paths_mix(client, s3):
    bucket, storage = s3
    make_fleet("mixed")
    upload(bucket, "mixed")
    shutil.rmtree("mixed")
    make("local.folded", "main;x 1000\n")
    inputs = ["s3://fleet/mixed/ansible/1.pstat", "s3://fleet/mixed/web/*.folded", "local.folded"]
    profile = profconv.dask.read(
        [*inputs, "s3://fleet/mixed/web/a.folded"], client, storage_options=storage, labels="host"
    )
    assert profile.total("samples") == 1011
    assert set(profile.split_by("host")) == {"web1", "(none)"}


def test_what_is_not_there_raises(client, s3):
    bucket, storage = s3
    bucket.put_object(Bucket="fleet", Key="bad/cut.prof", Body=b"")
    for url in (
        "s3://fleet/nothing",
        "s3://fleet/nothing/*.prof",
        "s3://no-bucket/",
        "s3://fleet/bad",
        "nothing",
    ):
        with pytest.raises(profconv.InputError):
            profconv.dask.read(url, client, storage_options=storage)
    os.mkfifo("pipe")
    with pytest.raises(profconv.OptionError, match="pipe"):
        profconv.dask.read("pipe", client)


def test_an_object_that_goes_after_the_listing_has_failed(client, s3, monkeypatch):
    bucket, storage = s3
    for name in "ab":
        bucket.put_object(Bucket="fleet", Key=f"going/{name}", Body=b"main;x 1\n")
    submit = client.map

    def delete_and_submit(*arguments, **options):
        bucket.delete_object(Bucket="fleet", Key="going/b")
        return submit(*arguments, **options)

    monkeypatch.setattr(client, "map", delete_and_submit)
    with pytest.warns(profconv.ProfileWarning, match="going/b: failed: cannot be fetched"):
        assert profconv.dask.read("s3://fleet/going", client, storage_options=storage).total() == 1


def test_a_worker_that_is_killed_in_mid_run_costs_nothing(client, monkeypatch):
    for number in range(1, 101):
        make(f"runs/{number}", f"main;f{number % 7} {number}\n")
    read_batch = profconv.dask._read_batch
    marker = os.path.abspath("killed")
    counter = os.path.abspath("done-by-")

    def read_or_die(batch, **options):
        # The first worker to begin a fourth batch dies, and with it the tallies that it holds.
        with open(f"{counter}{os.getpid()}", "a") as done:
            done.write(".")
            is_fourth = done.tell() == 4
        if is_fourth:
            try:
                os.mkdir(marker)
            except FileExistsError:
                pass
            else:
                os.kill(os.getpid(), signal.SIGKILL)
                threading.Event().wait()
        return read_batch(batch, **options)

    monkeypatch.setattr(profconv.dask, "_read_batch", read_or_die)
    profile = profconv.dask.read("runs", client, batch_files=2)
    assert os.path.exists(marker)
    assert sum(path.stat().st_size for path in Path().glob("done-by-*")) > 50
    assert profile.total() == 5050
    assert outcome(lambda: profile) == outcome(lambda: profconv.read("runs"))
    client.wait_for_workers(2)


class Pages(http.server.SimpleHTTPRequestHandler):
    """Forbids what is called private. What is called signed needs its signature."""

    def send_head(self):
        if "private" in self.path or "signed" in self.path and "signature=hush" not in self.path:
            return self.send_error(403)
        if "broken" in self.path:
            return self.send_error(503)
        return super().send_head()

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    """Return the URL at which the current directory is served."""
    handler = functools.partial(Pages, directory=os.getcwd())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def ends_of(profile):
    return {entry["path"]: entry["status"] for entry in profile.account()}


def test_an_http_directory_is_listed_and_a_forbidden_file_has_failed(client, site):
    for number, name in enumerate(["a", "deep/b", "private.folded", "private/c"]):
        make(f"runs/{name}", f"main;f {10**number}\n")
    ends = {"a": "read", "deep/b": "read", "private.folded": "failed", "private/": "failed"}
    for url in f"{site}/runs", f"{site}/runs/":
        profile = profconv.dask.read(url, client)
        assert profile.total() == 11
        assert ends_of(profile) == {f"{site}/runs/{name}": end for name, end in ends.items()}
    with pytest.warns(profconv.ProfileWarning, match="private.folded: failed: .* status 403"):
        profconv.dask.read(f"{site}/runs/", client)
    assert profconv.dask.read(f"{site}/runs/deep/*", client).total() == 10

    make("runs/broken", "main;f 1\n")
    with pytest.raises(profconv.InputError, match="status 503"):
        profconv.dask.read(f"{site}/runs/", client)


def test_the_query_of_a_url_is_sent_and_shown_nowhere(client, site):
    make("signed.folded", "main;f 1\n")
    urls = [f"{site}/signed.folded?signature=hush&part={part}" for part in (1, 2)]
    said = outcome(lambda: profconv.dask.read(urls, client))
    assert [entry["status"] for entry in said[1]] == ["read", "read"]
    assert "hush" not in json.dumps(said)
    for name in "private", "absent", "broken":
        with pytest.raises(profconv.InputError) as caught:
            profconv.dask.read(f"{site}/{name}?signature=hush", client)
        assert "hush" not in f"{caught.value} {caught.value.__cause__}"


def test_a_url_keeps_its_host_and_loses_its_password(client):
    make("runs/a", "main;f 1\n")
    make("runs/deep/b", "main;f 10\n")

    class Handler(FTPHandler):
        authorizer = DummyAuthorizer()

    Handler.authorizer.add_user("ci", "hush", os.getcwd())
    with FTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"timeout": 0.1}, daemon=True).start()
        host = f"127.0.0.1:{server.address[1]}"
        for path in "runs", "runs/*":
            profile = profconv.dask.read(f"ftp://ci:hush@{host}/{path}", client)
            assert profile.total() == 11
            assert set(ends_of(profile)) == {f"ftp://{host}/runs/a", f"ftp://{host}/runs/deep/b"}
