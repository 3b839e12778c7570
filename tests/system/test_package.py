"""The Debian packages, unpacked under a temporary root, and what they hold."""
import os
import re
import shutil
import subprocess

import pytest
from rig import BUILD, audit

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="needs dpkg")


def test_the_debs_start_nothing_and_run_outside_the_checkout(ibsim, tmp_path):
    subprocess.run(["cpack", "-G", "DEB", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path,
                    "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none",
                    "-D", "CPACK_DEBIAN_WEFT_PACKAGE_SHLIBDEPS=OFF"], check=True, cwd=BUILD)
    packages, root = sorted(tmp_path.glob("*.deb")), tmp_path / "root"
    assert [package.name.partition("_")[0] for package in packages] == ["weft-opensm", "weft"]
    for package in packages:
        control = tmp_path / package.stem
        subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
        subprocess.run(["dpkg-deb", "--control", package, control], check=True)
        for script in control.glob("p*"):
            assert not re.search("systemctl|invoke|service|weftd", script.read_text())
    assert not list(root.rglob("*.wants"))
    if shutil.which("systemd-sysusers") and os.geteuid() == 0:
        (root / "etc").mkdir(exist_ok=True)
        subprocess.run([control / "postinst", "configure"], check=True,
                       env={**os.environ, "DPKG_ROOT": str(root)})
        assert (root / "etc/group").read_text().startswith("weft:")

    fabric = ibsim()
    assert fabric.start(root / "usr/sbin/opensm", "-o").wait_exit() == 0
    assert audit(fabric).faults == []

    def manual(page):
        return subprocess.check_output(["zcat", root / "usr/share/man" / page], text=True)

    assert r"\-\-guid" in manual("man8/opensm.8.gz") and ".SS reload" in manual("man1/weft.1.gz")

    def complete(function, program, *words):
        script = (f". {root}/usr/share/bash-completion/completions/weft; COMP_WORDS=(\"$@\"); "
                  f"COMP_CWORD=$(($# - 1)); {function} \"$1\"; echo \"${{COMPREPLY[@]}}\"")
        return subprocess.check_output(["bash", "-c", script, "-", root / program, *words],
                                       text=True).split()

    assert complete("_weft", "usr/bin/weft", "--json", "relo") == ["reload"]
    assert complete("_weftd", "usr/sbin/weftd", "--pidf") == ["--pidfile"]
