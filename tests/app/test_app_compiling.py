"""The app compiles a study while the user is still looking at it."""

import asyncio

import jax
import numpy as np
from apps import Desk

import mechfit as mf
from mechfit import views
from mechfit.app import workbench
from mechfit.app.changes import Change
from mechfit.language.predict import predict

TABLE = "time (s),distance (m)\n1,9\n2,18\n3,28\n4,36\n"


def test_only_the_latest_study_is_compiled_and_its_fit_does_not_stop_that(tmp_path, monkeypatch):
    monkeypatch.setattr(workbench, "_PAUSE", 0)
    models = views.of_models([])
    desk = Desk(tmp_path, models)
    (tmp_path / "data").mkdir(exist_ok=True)
    (tmp_path / "data/a.csv").write_text(TABLE)
    running = []

    async def read(job):
        return models

    async def work(job, hear=None):
        running.append(job)
        try:
            await asyncio.Event().wait()
        finally:
            running.remove(job)

    async def jobs():
        for _ in range(5):
            await asyncio.sleep(0)
        return [job for job in running if job.function != "fitting:warm_up"]

    async def session():
        desk.bench.reader.call = read
        desk.bench._fitter.call = work
        await desk.bench.start()
        assert await jobs() == []
        desk.add("terminal_velocity", "data/a.csv")
        (first,) = await jobs()
        desk.bench.change([Change("prior", name="sigma", value="LogNormal(1, 1)")])
        (second,) = await jobs()
        assert first.function == second.function == "fitting:compile_study"
        assert "LogNormal(1, 1)" in second.arguments[0]
        desk.bench.fit()
        assert [job.function for job in await jobs()] == ["fitting:compile_study", "fitting:fit"]
        desk.bench.close()
        assert await jobs() == []

    asyncio.run(session())


def test_a_compiled_study_and_a_longer_file_need_no_compilation(tmp_path, caplog):
    (tmp_path / "a.csv").write_text(TABLE)
    (tmp_path / "b.csv").write_text(TABLE + "5,46\n")
    views.compile_study('model = "terminal_velocity"\n[experiments]\na = "a.csv"', tmp_path)
    rng = np.random.default_rng(0)
    with jax.log_compiles():
        problem = mf.density("terminal_velocity", tmp_path / "b.csv", settings={"artefacts": "all"})
        z = problem.draw_prior(rng, 100)
        problem.log_terms(z)
        problem.at_values(problem.values(z))
        predict(problem, z, rng)
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(1.0)
        assert "Compiling" in caplog.text
