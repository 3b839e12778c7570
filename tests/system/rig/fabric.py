"""Private simulated fabrics, each for use in a `with` block."""
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from .manager import Manager
from .programs import PATIENCE_S, WEFTD, peer_program, topology, wait_until

AnyFabric = TypeVar("AnyFabric", bound="Fabric")
HERE = Path(__file__).parent
SANITIZER_EXIT = 99

# The preloaded libraries come before the sanitizers' runtime, and ibsim's has faults of its own.
SANITIZER_ENV = {
    "ASAN_OPTIONS": f"verify_asan_link_order=0:exitcode={SANITIZER_EXIT}"
                    f":suppressions={HERE / 'asan.supp'}",
    "LSAN_OPTIONS": f"print_suppressions=0:suppressions={HERE / 'lsan.supp'}",
    "UBSAN_OPTIONS": f"print_stacktrace=1:exitcode={SANITIZER_EXIT}",
    "TSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:suppressions={HERE / 'tsan.supp'}",
    "G_SLICE": "always-malloc",
}


class Fabric:
    """A scratch folder and the programs that run in it. `host` names a node, such as "H3"."""

    def __init__(self) -> None:
        # Not pytest's folder, whose path is too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="weft-"))
        self.managers: list[Manager] = []

    def __enter__(self: AnyFabric) -> AnyFabric:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops everything. Fails if a weftd crashed or a sanitizer objected."""
        try:
            for manager in self.managers:
                if manager.command[0] != str(WEFTD):
                    manager.kill()
                elif manager.stop() not in (0, 1, 2, 3, -9):
                    raise RuntimeError(f"weftd ended with {manager.process.returncode}:\n"
                                       f"{manager.terminal()[-6000:]}")
        finally:
            for manager in self.managers:
                manager.kill()
            self.stop_simulator()
            shutil.rmtree(self.folder)

    def stop_simulator(self) -> None:
        """For subclasses that run one."""

    def attachment(self, host: str | None) -> dict[str, str]:
        """The environment that puts a program on the fabric."""
        raise NotImplementedError

    def env(self, host: str | None = None,
            extra: Mapping[str, str] | None = None) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("OSM_", "WEFT_SOCKET", "NOTIFY_", "JOURNAL_"))}
        inherited["PATH"] = inherited.get("PATH", "/usr/bin") + ":/usr/sbin"
        return {**inherited, **SANITIZER_ENV, **self.attachment(host), **(extra or {})}

    def file(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        return path

    def start(self, program: Path, *arguments: object, name: str = "sm", host: str | None = None,
              env: Mapping[str, str] | None = None, stdin: int = subprocess.DEVNULL) -> Manager:
        """Managers of the same name share a folder, and so a cache."""
        manager = Manager(program, arguments, self.folder / name, self.env(host, env), stdin)
        self.managers.append(manager)
        return manager

    def start_weftd(self, *arguments: object, name: str = "sm", host: str | None = None,
                    env: Mapping[str, str] | None = None,
                    stdin: int = subprocess.DEVNULL) -> Manager:
        return self.start(WEFTD, *arguments, name=name, host=host, env=env, stdin=stdin)

    def start_opensm(self, *arguments: object, name: str = "opensm", host: str | None = None,
                     env: Mapping[str, str] | None = None) -> Manager:
        return self.start(peer_program("opensm"), *arguments, name=name, host=host, env=env)

    def run(self, *command: object, host: str | None = None, env: Mapping[str, str] | None = None,
            limit_s: float = PATIENCE_S) -> subprocess.CompletedProcess[str]:
        """Runs a client, such as saquery, to its end."""
        return subprocess.run([str(word) for word in command], env=self.env(host, env),
                              cwd=self.folder, capture_output=True, text=True, errors="replace",
                              stdin=subprocess.DEVNULL, timeout=limit_s)

    def output(self, *command: object, host: str | None = None) -> str:
        """What a client prints. It must succeed."""
        run = self.run(*command, host=host)
        if run.returncode:
            raise RuntimeError(f"{command} gave {run.returncode}: {run.stderr}{run.stdout}")
        return run.stdout


class Standalone(Fabric):
    """For `weftd --sim`: each daemon holds a fabric of its own, which only `weft` can reach."""

    def __init__(self, shape: str) -> None:
        super().__init__()
        self.shape = shape

    def attachment(self, host: str | None) -> dict[str, str]:
        return {}

    def start(self, program: Path, *arguments: object, name: str = "sm", host: str | None = None,
              env: Mapping[str, str] | None = None, stdin: int = subprocess.DEVNULL) -> Manager:
        return super().start(program, "--sim", self.shape, *arguments, name=name, env=env,
                             stdin=stdin)


class Served(Fabric):
    """A simulator in a process of its own, which reads commands and prompts for the next."""

    def serve(self, command: list[str], env: Mapping[str, str], prompt: str) -> None:
        self.prompt = prompt
        self.transcript = self.folder / "simulator.log"
        with open(self.transcript, "w") as out:
            self.simulator = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out,
                                              stderr=out, text=True, env=env, cwd=self.folder)
        try:
            self.await_prompt(0)
        except BaseException:
            self.close()
            raise

    def await_prompt(self, offset: int) -> str:
        def text_so_far() -> str:
            text = self.transcript.read_bytes()[offset:].decode(errors="replace")
            if self.simulator.poll() is not None:
                raise RuntimeError(f"the simulator ended: {text[-1000:]}")
            return text if self.prompt in text else ""

        return wait_until(text_so_far, "the simulator's prompt").partition(self.prompt)[0]

    def command(self, line: str) -> str:
        """Gives the simulator a command, and returns its answer."""
        offset = self.transcript.stat().st_size
        print(line, file=self.simulator.stdin, flush=True)
        return self.await_prompt(offset)

    def stop_simulator(self) -> None:
        self.simulator.kill()
        self.simulator.communicate()


class Ibsim(Served):
    """ibsim, the outside simulator, on a shape, a file, or the text of a topology."""

    def __init__(self, shape: str) -> None:
        text = shape if "\n" in shape else topology(shape)
        super().__init__()
        nodes = re.findall(r"^(Switch|Ca|Hca|Rt)\s+(\d+)", text, re.MULTILINE)
        sizes = {"-N": len(nodes), "-S": sum(kind == "Switch" for kind, _ in nodes),
                 "-P": sum(int(ports) + 1 for _, ports in nodes)}
        limits = [word for flag, size in sizes.items() for word in (flag, str(size + 16))]
        self.serve(["ibsim", "-s", "-L", "49152", *limits, str(self.file("fabric.topo", text))],
                   {**os.environ, "IBSIM_SOCKNAME": self.folder.name}, "sim> ")

    def attachment(self, host: str | None) -> dict[str, str]:
        library = next(Path("/usr/lib").glob("*/umad2sim/libumad2sim.so"))
        return {"IBSIM_SOCKNAME": self.folder.name, "LD_PRELOAD": str(library),
                **({"SIM_HOST": host} if host else {})}
