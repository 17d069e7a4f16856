"""Delta tables and object storage. Every store here is a server of the tests' own, with made-up keys."""

import re
import subprocess
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

import basketry as bk
import polars as pl
import pytest
from basketry.app.cli import app
from deltalake import DeltaTable
from typer.testing import CliRunner

LONG = {"transaction": "receipt", "item": "product"}
LINES = pl.DataFrame(
    {"receipt": [1, 1, 2, 2, 3], "product": ["tea", "jam", "tea", "jam", "gin"], "week": [1, 1, 2, 2, 2]}
)
KEYS = {
    "aws_access_key_id": "MADEUPID",
    "aws_secret_access_key": "made/up+secret==",
    "aws_session_token": "madeuptoken",
}
# Without a region or keys, the libraries would ask Amazon for them.
OPTIONS = {**KEYS, "aws_region": "us-east-1", "aws_allow_http": "true"}
pytestmark = pytest.mark.usefixtures("no_other_credentials")


@pytest.fixture(scope="module")
def no_other_credentials(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, str(tmp_path_factory.getbasetemp() / "none"))
        yield


@pytest.fixture(scope="module")
def s3(no_other_credentials):
    """The options of an S3 server with a bucket `lake`."""
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        try:
            endpoint = next(
                found[0] for line in server.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line))
            )
            threading.Thread(target=server.stderr.read, daemon=True).start()
            urlopen(Request(f"{endpoint}/lake", method="PUT")).close()
            yield {**OPTIONS, "aws_endpoint_url": endpoint}
        finally:
            server.terminate()


def put(s3, name, frame=LINES):
    frame.write_parquet(f"s3://lake/{name}", storage_options=s3, credential_provider=None)


def counts(tx):
    return dict(tx.items["item", "count"].rows())


@pytest.mark.parametrize("is_local", [True, False])
def test_a_delta_table_gives_its_live_rows(is_local, s3, tmp_path):
    root, options = (str(tmp_path), None) if is_local else ("s3://lake/delta", s3)
    for frame in (LINES.with_columns(product=pl.lit("old")), LINES):
        settings = {"mode": "overwrite", "delta_write_options": {"partition_by": "week"}}
        frame.write_delta(root, storage_options=options, credential_provider=None, **settings)
    DeltaTable(root, storage_options=options).delete("product = 'gin'")
    assert counts(bk.read(root, **LONG, storage_options=options)) == {"jam": 2, "tea": 2}
    assert counts(bk.scan(f"{root}/", **LONG, where="week = 2", storage_options=options)) == {"jam": 1, "tea": 1}
    for part in ("week=1", "*/*.parquet"):
        with pytest.raises(bk.InputError, match=r"Delta table.*deleted or replaced"):
            bk.read(f"{root}/{part}", **LONG, storage_options=options)


def test_a_delta_table_says_what_to_install(tmp_path, monkeypatch):
    LINES.write_delta(tmp_path)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(bk.InputError, match="pip install deltalake"):
        bk.read(tmp_path, **LONG)


@pytest.mark.parametrize("function", [bk.read, bk.scan])
def test_parquet_in_a_store(function, s3):
    put(s3, "one.parquet")
    put(s3, "spark.parquet/_SUCCESS")
    for (week,), part in LINES.group_by("week"):
        put(s3, f"spark.parquet/week={week}/part-0.parquet", part.drop("week"))
    for name in ("one.parquet", "spark.parquet", "spark.parquet/", "spark.parquet/*/*.parquet"):
        tx = function(f"s3://lake/{name}", **LONG, where="week = 2", storage_options=s3)
        assert counts(tx) == {"gin": 1, "jam": 1, "tea": 1}


def test_what_a_store_cannot_give(s3):
    for name in ("ice/metadata/v1.metadata.json", "ice/data/a.parquet", "job/_temporary/0/a.parquet"):
        put(s3, name)
    for name, message in [("ice/data/*", "Iceberg"), ("job", "not finished"), ("none", "no file there")]:
        with pytest.raises(bk.InputError, match=message):
            bk.read(f"s3://lake/{name}", **LONG, storage_options=s3)


def assert_has_no_key(text):
    assert not any(key in text for key in KEYS.values()), text


def test_no_file_has_a_key(s3, tmp_path, monkeypatch):
    put(s3, "lines.parquet")
    put(s3, "products.parquet", pl.DataFrame({"product": ["tea", "jam", "gin"], "aisle": ["hot", "sweet", "cold"]}))
    monkeypatch.chdir(tmp_path)
    data = {"path": "s3://lake/lines.parquet", **LONG, "catalogue": "s3://lake/products.parquet", "hierarchy": "aisle"}
    done = bk.run({"data": {**data, "storage_options": s3}, "itemsets": {"min_count": 2}})
    assert done["itemsets"].height == 3
    assert done.manifest["settings"]["data"]["storage_options"] == {name: s3[name] for name in s3.keys() - KEYS}
    flags = [f"--storage-options={name}={value}" for name, value in s3.items()]
    started = CliRunner().invoke(app, ["init", data["path"], "--transaction=receipt", "--item=product", *flags])
    assert started.exit_code == 0, started.output
    for file in filter(Path.is_file, tmp_path.rglob("*")):
        assert_has_no_key(file.read_text("latin-1"))


@pytest.mark.parametrize("answers", [0, 2])
def test_no_error_has_a_key(answers, s3):
    """A store that refuses a request quotes it, whether that is the first or a later one."""
    put(s3, "lines.parquet")
    requests = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if len(requests) <= answers:
                asked = Request(s3["aws_endpoint_url"] + self.path, headers=self.headers, method=self.command)
                with urlopen(asked) as answer:
                    status, headers, body = answer.status, answer.headers.items(), answer.read()
            else:
                body = f"Denied: {self.headers['x-amz-security-token']} {self.headers['Authorization']}".encode()
                status, headers = 403, [("Content-Length", len(body))]
            self.send_response_only(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_HEAD = do_GET  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        options = {**s3, "aws_endpoint_url": f"http://127.0.0.1:{server.server_port}"}
        try:
            with pytest.raises(bk.InputError, match=r"Denied: \*\*\*") as caught:
                bk.read("s3://lake/lines.parquet", **LONG, storage_options=options)
        finally:
            server.shutdown()
    assert caught.value.__context__ is None
    assert_has_no_key("".join(traceback.format_exception(caught.value)))
