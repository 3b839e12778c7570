"""Fixtures of the kernel suite. All its tests share one boot."""
import shutil

import pytest
from harness import Cluster, Guest
from rig import BUILD, ROOT


@pytest.fixture(scope="session")
def guest():
    """The guest, with the build's Debian packages installed by dpkg."""
    packages = list(BUILD.glob("*.deb"))
    assert packages, f"there are no packages in {BUILD}: run make test-kernel"
    machine = Guest(ROOT / "build/guest")
    try:
        for package in packages:
            shutil.copy(package, machine.share)
        machine.output("dpkg --install /share/*.deb 2>&1 | grep -v 'files list file'; "
                       "exit ${PIPESTATUS[0]}")
        machine.output("modprobe ib_umad")
        yield machine
    finally:
        machine.close()


@pytest.fixture
def cluster(guest, request):
    """A fabric of 8 hosts on 4 leaves and 2 spines, or of the shape in the test's `shape` mark."""
    mark = request.node.get_closest_marker("shape")
    made = Cluster(guest, mark.args[0] if mark else "fattree2 4")
    yield made
    made.close()
