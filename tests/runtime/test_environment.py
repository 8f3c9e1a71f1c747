"""No home folder, a full cache, JAX's global state, and redirected output."""

import os
import subprocess
import sys
import tempfile
import threading

import jax
import pytest
from jax.experimental.compilation_cache import compilation_cache

import mechfit as mf
from mechfit.runtime import caches, jax_setup, terminal


def python(code, folder, **changes):
    kept = {n: v for n, v in os.environ.items() if not n.startswith(("JAX_", "XLA_", "XDG_", "MPL"))}
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=kept | changes, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done


def test_writing_needs_no_home_folder(tmp_path):
    code = "import mechfit.reporting, mechfit.runtime.output, matplotlib, pathlib as p;"
    code += "mechfit.runtime.output.write(p.Path(), 'a', {'a': b'1'})"
    assert python(code, tmp_path, HOME=os.devnull, TMPDIR=str(tmp_path)).stderr == b""
    assert (tmp_path / "a").read_bytes() == b"1"


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["auto", "pymc"])
def test_a_fit_needs_no_home_folder(backend, tmp_path):
    code = f"import mechfit as mf; mf.fit('coin', backend='{backend}', progress=False).save('out')"
    done = python(code, tmp_path, HOME=os.devnull, TMPDIR=str(tmp_path))
    assert done.stderr == b""
    assert mf.load(tmp_path / "out").verdict == "pass"


@pytest.mark.skipif(os.name == "nt", reason="each user has a temporary folder")
def test_the_spare_cache_is_used_only_if_it_is_private(tmp_path, monkeypatch):
    monkeypatch.setattr(caches, "_usual", lambda: caches.Path(os.devnull, "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    spare = caches.folder.__wrapped__()
    assert caches.folder.__wrapped__() == spare
    spare.chmod(0o777)
    assert caches.folder.__wrapped__() != spare


def test_the_cache_keeps_what_was_used_last(tmp_path, monkeypatch):
    monkeypatch.setattr(caches, "folder", lambda: tmp_path)
    monkeypatch.setattr(caches, "MOST_BYTES", 250)
    (tmp_path / "jax").mkdir()
    for name, read_and_written in {"a": (9, 1), "b": (2, 2), "c": (3, 3), "d": (4, 4)}.items():
        (tmp_path / "jax" / name).write_bytes(bytes(100))
        os.utime(tmp_path / "jax" / name, read_and_written)
    assert sorted(each.name for each in caches.compiled_code.__wrapped__().iterdir()) == ["a", "d"]


def test_importing_changes_two_of_jax_s_options(tmp_path):
    code = (
        "import jax; before = dict(jax.config.values); from mechfit import fit, itc;"
        "print(*sorted(name for name, value in before.items() if jax.config.values[name] != value))"
    )
    changed = set(python(code, tmp_path).stdout.decode().split()) - {"jax_default_device"}  # beside a GPU
    assert changed == {"jax_cpu_enable_async_dispatch", "jax_enable_x64"}


def test_numpyro_works_where_arviz_was_imported_first(tmp_path):
    code = "import arviz_base, mechfit as mf; mf.Normal; import numpyro; numpyro.factor('term', 0.0)"
    python(code, tmp_path)


@pytest.fixture
def no_cache_of_the_user_s():
    own = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", None)
    yield
    jax.config.update("jax_compilation_cache_dir", own)
    compilation_cache.reset_cache()


def test_only_our_own_code_is_cached(no_cache_of_the_user_s, tmp_path, monkeypatch):
    monkeypatch.setattr(caches, "compiled_code", lambda: tmp_path)
    with jax_setup.caching():
        with jax_setup.caching():
            pass
        jax.jit(lambda x: x * 1.25)(1.0)
    jax.jit(lambda x: x * 1.75)(1.0)
    assert len(list(tmp_path.iterdir())) == 1
    assert jax.config.jax_compilation_cache_dir is None


def test_redirected_output_gets_lines_from_long_work_only(monkeypatch, capsys):
    with terminal.bar() as show:
        show("Brief", 0.5)
    assert capsys.readouterr().err == ""
    lines, enough = [], threading.Event()

    def printed(text, **_):
        lines.append(text)
        if text.endswith("Sampling (50%)"):
            enough.set()

    monkeypatch.setattr(terminal, "_FIRST_PAUSE", 0.01)
    monkeypatch.setattr(terminal, "print", printed, raising=False)
    with terminal.bar() as show:
        show("Sampling", 0.5)
        assert enough.wait(60)
    assert lines[0].startswith("mechfit: 0:00:")


def test_compiled_code_that_was_cut_short_is_dropped(no_cache_of_the_user_s, tmp_path, monkeypatch):
    monkeypatch.setattr(caches, "folder", lambda: tmp_path)
    monkeypatch.setattr(caches, "compiled_code", caches.compiled_code.__wrapped__)

    def compiled():
        with jax_setup.caching():
            for factor in (0.123, 0.456):
                jax.jit(lambda x, factor=factor: factor * x)(1.0)
        return {each: each.stat().st_size for each in (tmp_path / "jax").iterdir()}

    compiled()
    whole = compiled()
    damaged, *others = whole
    written = [each.stat().st_mtime_ns for each in others]
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert compiled()[damaged] > whole[damaged] / 2
    assert others and [each.stat().st_mtime_ns for each in others] == written
