"""The virtual machine, and the commands that run in it."""
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from .bridge import PATIENCE_S, Bridge

T = TypeVar("T")


def wait_for(condition: Callable[[], T], what: str) -> T:
    """Polls until `condition` gives something true, gently, since the guest has one slow CPU."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE_S:.0f} s for {what}")
        time.sleep(0.2)
    return result


class Result(NamedTuple):
    status: int
    text: str  # standard output and standard error together


class Guest:
    """Boots the image in `image`. The folder `share` is /share in the guest."""

    def __init__(self, image: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="weft-"))
        self.share = self.folder / "share"
        self.share.mkdir()
        self.console = self.folder / "console"
        self.hung = False
        stream, far_stream = socket.socketpair()
        self.commands, far_commands = socket.socketpair()
        self.commands.settimeout(2 * PATIENCE_S)
        with far_stream, far_commands:
            ends = [far_stream.fileno(), far_commands.fileno()]
            self.qemu = subprocess.Popen(self.command_line(image, ends), pass_fds=ends,
                                         stdin=subprocess.DEVNULL)
        self.bridge = Bridge(stream)

    def command_line(self, image: Path, serial_ports: list[int]) -> list[str]:
        words = [
            "setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-nodefaults",
            "-accel", "tcg", "-cpu", "qemu64", "-smp", "1", "-m", "1024",
            "-nic", "none", "-display", "none", "-no-reboot", "-serial", f"file:{self.console}",
            "-kernel", f"{image}/vmlinuz", "-initrd", f"{image}/initrd",
            # On a busy machine the kernel's checks of its own timing fail with nothing wrong.
            "-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check nowatchdog "
                       "tsc=reliable cryptomgr.notests rcupdate.rcu_cpu_stall_suppress=1 "
                       "weft_guest=1",
            "-virtfs", "local,path=/usr,mount_tag=usr,security_model=none,readonly=on,"
                       "multidevs=remap",
            "-virtfs", f"local,path={self.share},mount_tag=share,security_model=none",
            "-device", "virtio-serial-pci"]
        for number, descriptor in enumerate(serial_ports, 1):
            words += ["-chardev", f"socket,id=port{number},fd={descriptor}",
                      "-device", f"virtserialport,chardev=port{number},nr={number}"]
        return words

    def run(self, command: str) -> Result:
        """Runs a bash command to its end."""
        if self.hung:
            raise RuntimeError("the guest stopped answering earlier")
        answer = b""
        try:
            self.commands.sendall(command.encode() + b"\0")
            while answer.count(0) < 2:
                if not (more := self.commands.recv(1 << 16)):
                    raise ConnectionError("QEMU ended")
                answer += more
        except OSError as error:
            self.hung = True
            raise RuntimeError(f"no answer to {command!r}: {error}. The console:\n"
                               f"{self.console.read_text(errors='replace')[-6000:]}") from None
        status, text, _ = answer.decode(errors="replace").split("\0")
        return Result(int(status), text)

    def output(self, command: str) -> str:
        """What a command prints. It must succeed."""
        status, text = self.run(command)
        if status:
            raise RuntimeError(f"{command!r} gave {status}: {text}")
        return text

    def succeeds(self, command: str) -> bool:
        return self.run(command).status == 0

    def close(self) -> None:
        self.qemu.kill()
        self.qemu.wait()
        self.bridge.close()
        self.commands.close()
        shutil.rmtree(self.folder)
