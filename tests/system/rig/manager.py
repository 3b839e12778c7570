"""One subnet manager process: weftd or OpenSM."""
import json
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .programs import PATIENCE_S, WEFT, wait_until


class Manager:
    """All its files are in `folder`: log, dumps, cache, control socket and terminal output."""

    def __init__(self, program: Path, arguments: Sequence[object], folder: Path,
                 env: Mapping[str, str], stdin: int = subprocess.DEVNULL) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.log_file = folder / "log"
        self.log_file.write_text("")
        self.socket = folder / "control"
        self.env = {"OSM_CACHE_DIR": str(folder), "WEFT_SOCKET": str(self.socket), **env}
        # Later flags win. These keep the machine's own /etc/opensm out of the run.
        (folder / "empty.conf").touch()
        self.command = [str(word) for word in (
            program, *(() if "-F" in arguments else ("-F", folder / "empty.conf")),
            "-f", self.log_file, "--dump_files_dir", folder, "-d2", *arguments)]
        with open(folder / "terminal", "w") as terminal:
            self.process = subprocess.Popen(self.command, env=self.env, cwd=folder, stdin=stdin,
                                            stdout=terminal, stderr=terminal)

    def log(self) -> str:
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""

    def terminal(self) -> str:
        return (self.folder / "terminal").read_text(errors="replace")

    def wait_log(self, text: str, count: int = 1, limit_s: float = PATIENCE_S) -> None:
        """Waits until the log has held `text` this many times."""
        def logged() -> bool:
            status = self.process.poll()
            found = self.log().count(text) >= count
            if not found and status is not None:
                raise RuntimeError(f"exit status {status} before {text!r}:\n{self.terminal()}")
            return found

        try:
            wait_until(logged, f"{text!r} in the log", limit_s)
        except TimeoutError as error:
            raise TimeoutError(f"{error}, which ends:\n{self.log()[-3000:]}") from None

    def wait_up(self, limit_s: float = PATIENCE_S) -> "Manager":
        self.wait_log("SUBNET UP", limit_s=limit_s)
        return self

    def wait_exit(self, limit_s: float = PATIENCE_S) -> int:
        return self.process.wait(limit_s)

    def weft(self, *words: object) -> subprocess.CompletedProcess[str]:
        """Runs the operator's command against this daemon."""
        env = {name: value for name, value in self.env.items() if name != "LD_PRELOAD"}
        return subprocess.run([str(word) for word in (WEFT, *words)], env=env, cwd=self.folder,
                              capture_output=True, text=True, timeout=PATIENCE_S)

    def ask(self, *words: object) -> Any:
        """The JSON result of a command, which may be bad news but not an error."""
        run = self.weft("--json", *words)
        if run.returncode > 1 or run.stderr:
            raise RuntimeError(f"weft {words} gave {run.returncode}: {run.stderr}")
        return json.loads(run.stdout)

    def kernel_status(self) -> str:
        return Path(f"/proc/{self.process.pid}/status").read_text()

    def kill(self) -> None:
        """As in a crash."""
        self.process.kill()
        self.process.wait()

    def stop(self) -> int:
        """Stops it cleanly, if it still runs, and returns its exit status."""
        # Only if it is needed, since a SIGCONT can hang LeakSanitizer's check at exit.
        if self.process.poll() is None and "T (stopped)" in self.kernel_status():
            self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE_S)
        finally:
            self.kill()
