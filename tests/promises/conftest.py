import io
import subprocess
import tarfile

import pytest
from cases import ROOT, lacking


def checked_out(commit, folder):
    """A folder with the source, models, workflows and manual of a release."""
    command = ["git", "-C", ROOT, "archive", commit, "src", "models", "workflows", "docs"]
    try:
        archive = subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        lacking(f"commit {commit} in git's history")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The first release."""
    return checked_out("3fbf296", tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="session")
def with_assays(tmp_path_factory):
    """The second, which added the assays and the app."""
    return checked_out("d0918b2", tmp_path_factory.mktemp("with_assays"))


@pytest.fixture(params=["released", "with_assays"])
def any_release(request):
    return request.getfixturevalue(request.param)
