"""Checkpoints, kills, full disks, two commands at once, and a real cluster."""

import errno
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from cases import FORMAT_1

import mechfit as mf
from mechfit.inference import sampling
from mechfit.inference.backends import auto
from mechfit.language.identity import identity
from mechfit.runtime import executor, ledger, output

slow = pytest.mark.slow
COMMAND = [sys.executable, "-c", "import sys, mechfit.cli; sys.exit(mechfit.cli.main())"]
QUICK = {"sweep": False, "ess": 2000}


@pytest.fixture
def everything_is_kept(monkeypatch):
    monkeypatch.setattr(executor, "_WORTH_KEEPING", 0)


def test_a_stopped_fit_carries_on_and_stale_or_damaged_work_is_not_used(
    everything_is_kept, tmp_path, monkeypatch, caplog
):
    def fit(**changes):
        return mf.fit("terminal_velocity", **QUICK | changes, checkpoints=tmp_path).idata

    def interrupt(*_):
        raise KeyboardInterrupt

    whole = mf.fit("terminal_velocity", **QUICK).idata
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sampling, "judged", interrupt)
        fit()
    with monkeypatch.context() as patch:
        patch.setattr(auto, "adapt", interrupt)
        assert fit().identical(whole)
    assert "Carrying on" in caplog.text
    for changes in [{"seed": 1}, {"priors": {"velocity": "Uniform(0, 99)"}}, {"chains": 5}]:
        caplog.clear()
        assert not fit(**changes)["posterior"].identical(whole["posterior"])
        assert caplog.text == ""
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    assert fit().identical(whole)
    assert "damaged" in caplog.text


def test_code_that_the_source_does_not_show_is_part_of_the_key():
    def density(measured):
        return mf.density(
            mf.model(lambda m: m.observe("y", mf.Normal(m.param("x", mf.Normal(0, 1)), 1), measured))
        )

    assert identity(density(1.0)) == identity(density(1.0)) != identity(density(1.001))


def test_a_full_disk_loses_nothing(everything_is_kept, tmp_path, monkeypatch, caplog):
    mf.fit("coin", **QUICK).save(tmp_path, report=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    write = Path.write_bytes

    def full(path, content):
        write(path, content[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    mf.fit("coin", **QUICK, checkpoints=tmp_path / "kept")
    monkeypatch.setattr(Path, "write_bytes", full)
    result = mf.fit("coin", **QUICK, seed=1, checkpoints=tmp_path / "more")
    with pytest.raises(mf.InputError, match="No space left"):
        result.save(tmp_path, report=False)
    assert "Cannot keep a checkpoint" in caplog.text
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before
    assert list((tmp_path / "more").iterdir()) == []


def test_writers_to_one_folder_take_turns(tmp_path):
    names, mixed = list("abcdef"), []

    def writer(mark):
        for _ in range(30):
            output.write(tmp_path, names, dict.fromkeys(names, mark * 10_000))
            with output._lock(tmp_path):
                mixed.append(len({path.read_bytes() for path in tmp_path.glob("?")}) > 1)

    threads = [threading.Thread(target=writer, args=[mark]) for mark in (b"1", b"2", b"3")]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert mixed == [False] * 90


@slow
def test_twenty_kills_leave_no_broken_file_and_the_same_draws(tmp_path):
    command, rng, kills, resumed = [*COMMAND, "fit", "itc", "--ess", "30000", "--out"], random.Random(0), 0, 0
    began = time.perf_counter()
    subprocess.run([*command, tmp_path / "whole"], check=True, capture_output=True)
    seconds, whole = time.perf_counter() - began, mf.load(tmp_path / "whole").idata
    while kills <= 20:
        running = subprocess.Popen(
            [*command, tmp_path / "cut"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        try:
            said = running.communicate(timeout=rng.uniform(0.15, 0.7) * seconds if kills < 20 else None)[1]
            assert running.returncode == 0, said
            kills += kills == 20
        except subprocess.TimeoutExpired:
            running.send_signal(signal.SIGINT if kills % 5 == 4 else signal.SIGKILL)
            said, kills = running.communicate()[1], kills + 1
        resumed += "Carrying on" in said
        assert "damaged" not in said
        for path in (tmp_path / "cut").glob("[!.]*"):
            assert (
                mf.load(path).idata.identical(whole)
                if path.suffix == ".nc"
                else path.read_bytes() == (tmp_path / "whole" / path.name).read_bytes()
            )
    print("RESULT resumed", resumed, "times; one run takes", seconds)
    assert resumed > 5
    assert sorted(path.name for path in (tmp_path / "cut").iterdir()) == sorted(
        [*output.OF_A_FIT, ledger.NAME]
    )


def test_a_result_is_saved_beside_the_user_s_own_dask_client(tmp_path):
    import distributed

    result = mf.load(FORMAT_1)
    with distributed.Client(processes=False, n_workers=0, dashboard_address=None):
        result.save(tmp_path, report=False)
    assert mf.load(tmp_path).idata.identical(result.idata)


def test_a_checkpoint_that_vanishes_is_done_again(everything_is_kept, tmp_path):
    def squares():
        with executor.opened(None, tmp_path) as tasks:
            return tasks.keyed(lambda: "squares").map(np.square, [1, 2, 3], threads=True)

    assert list(squares()) == [1, 4, 9]
    first = next(again := squares())
    for path in tmp_path.iterdir():
        path.unlink()
    assert [first, *again] == [1, 4, 9]


@pytest.fixture(scope="module")
def cluster():
    import distributed

    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0
        ) as started,
        distributed.Client(started, set_as_default=False) as client,
    ):
        yield client


def own_model(folder, monkeypatch):
    """Workers cannot find these files: they are named from another folder."""
    monkeypatch.chdir(folder)
    Path("decay.py").write_text(
        (Path(mf.__file__).parent / "cli/template.py.txt").read_text().replace("NAME", "decay")
    )
    run = mf.simulate("decay.py")
    np.savetxt(
        "run.csv",
        np.column_stack([run.time, run.signal]),
        delimiter=",",
        header="time_s,signal_mV",
        comments="",
    )
    return "decay.py", "run.csv"


@pytest.mark.slow
def test_a_cluster_gives_the_local_result_though_a_worker_dies(cluster, tmp_path, monkeypatch):
    given, killed = own_model(tmp_path, monkeypatch), []

    def kill_a_busy_worker():
        pids = cluster.run(os.getpid)
        while not (busy := [worker for worker, tasks in cluster.processing().items() if tasks]):
            time.sleep(0.01)
        os.kill(pids[busy[0]], signal.SIGKILL)
        killed.append(busy[0])

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    remote = mf.fit(*given, **QUICK, scheduler=cluster.scheduler.address)
    assert killed
    assert remote.idata.identical(mf.fit(*given, **QUICK).idata)


@slow
def test_every_kind_of_work_is_the_same_on_a_cluster(cluster, tmp_path, monkeypatch):
    (model, data), address = own_model(tmp_path, monkeypatch), cluster.scheduler.address
    priors = {"rate": "LogUniform(0.5, 2)", "height": "Uniform(110, 121)"}
    for work in [
        lambda **where: (
            mf.fit(model, data, priors=priors, backend=["auto", "emcee", "metropolis"], **where).summary
        ),
        lambda **where: mf.calibrate(model, priors=priors, simulations=20, **where).summary,
        lambda **where: mf.design(model, {"one": data}, priors=priors, simulations=4, **where).summary,
        lambda **where: mf.batch(model, data, "out", **where),
    ]:
        assert work(scheduler=address) == work()


@slow
def test_a_slow_task_holds_back_no_other(tmp_path):
    def task(waits):
        while waits and not (tmp_path / "seen").exists():
            time.sleep(0.05)
        return waits

    finished = executor.Executor().as_finished(task, [True, False])
    assert next(finished) == (1, False)
    (tmp_path / "seen").touch()
    assert list(finished) == [(0, True)]
