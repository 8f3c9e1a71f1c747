"""What the server refuses, and what it keeps."""

import io
import socket
import zipfile

import psutil
import pytest
from apps import App

import mechfit as mf
from mechfit.cli import main

TABLE = b"time (s),distance (m)\n1,9\n2,18\n3,28\n4,36\n"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with App(tmp_path_factory.mktemp("around") / "project") as running:
        yield running


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_it_listens_on_loopback_and_its_server_loads_no_jax(app):
    server = psutil.Process(app.process.pid)
    assert [each.laddr.ip for each in server.net_connections() if each.status == "LISTEN"] == ["127.0.0.1"]
    app.view()
    assert not [each.path for each in server.memory_maps() if "jaxlib" in each.path]


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/"),
        ("GET", "/view"),
        ("GET", "/static/app.js"),
        ("GET", "/save/study.toml"),
        ("PUT", "/file"),
        ("POST", "/order"),
    ],
)
def test_every_request_needs_the_token_the_host_and_the_origin(app, method, path):
    assert app.request(method, path, headers={"Origin": f"http://127.0.0.1:{app.port}"})[0] != 403
    for token in ("", app.token[:-1], "é"):
        assert app.request(method, path, token=token)[0] == 403
    for header in [
        {"Host": f"example.org:{app.port}"},
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ]:
        assert app.request(method, path, headers=header)[0] == 403


def test_nothing_is_written_or_read_outside_the_project(app):
    said = app.drop(
        {
            "../out.csv": TABLE,
            "a/../../out.csv": TABLE,
            "slip.zip": zipped({"fine.csv": TABLE, "../../../out.csv": TABLE}),
        }
    )
    assert ["leads out of its folder" in each for each in said] == [True] * 3
    assert app.request("PUT", "/file", TABLE, drop="..", path="out.csv")[0] == 400
    assert [each.name for each in app.folder.parent.iterdir()] == ["project"]
    assert not [*app.folder.rglob("out.csv"), *app.folder.rglob("fine.csv")]
    for path in ("/save/..%2fproject.json", "/save/project.json", "/static/..%2fserver.py"):
        assert app.request("GET", path)[0] in (400, 404)
    run = app.order("example", name="itc")["run"]
    (outside := app.folder.parent / "blank.csv").write_bytes(TABLE)
    for do, part in [("set", ""), ("set", "first"), ("toggle", "")]:
        refused = app.order(
            "change", changes=[{"do": do, "run": run, "name": "blank", "part": part, "value": str(outside)}]
        )
        assert "one of the project's files" in refused["error"]
    outside.unlink()


def test_an_uploaded_file_is_never_run(app):
    app.drop({"model.py": f"open({str(app.folder / 'ran')!r}, 'w')".encode()})
    for name in ("data/model.py", str(app.folder / "data/model.py")):
        assert (
            "no model"
            in app.order("change", changes=[{"do": "model", "run": "data/model.py", "value": name}])["error"]
        )
        assert "no model" in app.order("example", name=name)["error"]
    assert not (app.folder / "ran").exists()


def test_sizes_are_limited_and_the_rest_of_a_drop_is_kept(app):
    files = {"large.csv": bytes(50_000_001), "bomb.zip": zipped({"large.csv": bytes(50_000_001)})}
    files |= {"many.zip": zipped({f"{at}.csv": b"" for at in range(2001)}), "broken.zip": b"PK"}
    said = " ".join(
        app.drop(files | {"kept.zip": zipped({"in/fall.csv": TABLE, "__MACOSX/._fall.csv": b"\0"})})
    )
    assert (said.count("over 50 MB"), "2,000 files" in said, "broken.zip was not unpacked" in said) == (
        2,
        True,
        True,
    )
    assert [each.name for each in (app.folder / "data/kept").rglob("*.csv")] == ["fall.csv"]
    assert not [*app.folder.rglob("large.csv"), *app.folder.rglob("*.zip")]
    assert app.request("POST", "/order", b" " * 1_000_001)[0] == 413
    assert app.request("POST", "/order", b"{")[0] == 400


def test_a_file_is_taken_once_and_another_of_its_name_beside_it(app):
    assert app.drop({"twice.csv": TABLE}) == []
    assert app.drop({"twice.csv": TABLE}) == ["The project has twice.csv already."]
    assert app.drop({"twice.csv": TABLE + b"5,45\n"}) == []
    assert [(app.folder / "data" / name).read_bytes() for name in ("twice.csv", "twice (2).csv")] == [
        TABLE,
        TABLE + b"5,45\n",
    ]


def test_a_tab_that_is_behind_changes_nothing_and_an_edited_study_is_kept(app):
    run, behind = app.order("example", name="itc")["run"], app.view()["revision"]
    (app.folder / "study.toml").write_text("# mine")
    made = app.order("change", changes=[{"do": "set", "run": run, "name": "cell", "value": "20 uM"}])
    assert "study, edited 1.toml" in made["notices"][0]
    refused = app.order(
        "change", revision=behind, changes=[{"do": "set", "run": run, "name": "cell", "value": "9 uM"}]
    )
    assert "another tab" in refused["error"]
    assert app.study["experiments"]["simulated itc"]["cell"] == "20 uM"
    assert (app.folder / "study, edited 1.toml").read_text() == "# mine"


def test_what_is_saved_is_the_study_on_the_page_with_only_its_own_files(app):
    app.drop({"unticked.csv": TABLE})
    run = app.order("example", name="itc")["run"]
    written = (app.folder / "study.toml").read_bytes()
    (app.folder / "study.toml").write_text("# mine")
    archive = zipfile.ZipFile(io.BytesIO(app.request("GET", "/save/study.zip")[1]))
    assert archive.namelist() == ["study.toml", run]
    assert archive.read("study.toml") == app.request("GET", "/save/study.toml")[1] == written
    (app.folder / "study.toml").write_bytes(written)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in ("sensorgram", "michaelis_menten") else pytest.mark.slow)
        for name in {each.record.__name__: name for name, each in reversed(mf.models().items())}.values()
    ],
)
def test_an_example_of_each_instrument_is_read_and_has_its_priors_drawn(app, name):
    run = app.order("example", name=name)["run"]
    assert [each["data"] for each in app.study["experiments"].values()] == [run]
    data = app.until(r'id="of-[^"]*" aria-busy="false"', run=run)
    assert "data-plot" in data
    assert 'id="refusal"' not in data
    model = app.until(r'id="priors" aria-busy="false"|id="trouble"', tab="model")
    assert "The prior of" in model
    assert 'id="trouble"' not in model


def test_a_folder_that_cannot_be_the_project_is_refused(app, tmp_path, capsys):
    (tmp_path / "notes.txt").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for words, cause in [
            ([app.folder], "open in another mechfit app"),
            ([tmp_path], "holds other files"),
            ([tmp_path / "new", "--port", taken.getsockname()[1]], "Cannot use the port"),
            ([tmp_path / "new", "--model", tmp_path / "none.py"], "Cannot open the model file"),
        ]:
            assert main(["app", "--no-browser", *map(str, words)]) == 2
            assert cause in capsys.readouterr().err
