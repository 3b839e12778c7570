"""What a program can rely on of weftd and weft, as facts that can be recorded and compared.

A probe is one use of the programs, such as a flag or a command. Its facts are what a script could
depend on: an exit status, a JSON field with its type, a setting, or a metric with its labels.
Running this file with WEFT_BUILD set to a release's programs prints that release's record.
"""
import json
import re
import shlex
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from collections.abc import Iterable, Iterator
from typing import Any

from rig import WEFT, WEFTD, Manager, Standalone, free_port, wait_until
from rig.programs import PATIENCE_S

Facts = dict[str, list[str]]

SHAPE = "fattree2 4 --spare 1"
PARTITIONS = "Default=0x7fff, ipoib : ALL=full;\nblue=0x10 : 0x2c90300000021=full;\n"
NEW_PARTITIONS = "Default=0x7fff, ipoib : ALL=full;\nred=0x20 : 0x2c90300000031=full, 0x99;\n"

# In order, against one daemon. A line that starts with "until" is repeated until it gives 1.
COMMANDS = """
wait --hosts 8 --switches 6 --healthy --timeout 60
wait H3
wait --standby --timeout 0
status
version
why H5
why S0:3
why nobody
path H1 H6
path H1 H6 --pkey 0x7fff --sl 0 --service-id 0x5
path H1 H6 --pkey 0x10
nodes
nodes S1 --switches
nodes --hosts
links
links S0 --problems
partitions
partitions H1 --members
groups
groups --members
events
events --last 5 --after 1
export
export ibnetdiscover
export slurm
export graphviz
perfmgr
perfmgr sweep_time 3600
perfmgr enable
counters --fresh
counters H1 --fresh
perfmgr sweep
perfmgr print_counters H1
perfmgr pc
perfmgr print_errors
perfmgr pe
perfmgr dump_counters
perfmgr dump_counters mach
perfmgr clear_inactive
perfmgr clear_rm_nodes
perfmgr set_rm_nodes
perfmgr clear_query_cpi
perfmgr set_query_cpi
perfmgr dump_redir
perfmgr clear_redir
map
samples
samples --from 1
reload --dry-run
reload
reroute --dry-run
reroute
release
release S0:3
drain S0
drain S5 --force
status --all
undrain S5
drain S1:3
links S1
undrain S1:3
inject
inject errors S4:2 100000
until counters --errors --fresh
inject cut S2:4
inject unplug H7
until links S2 --problems
until why H7
why S2:4
nodes H7
path H1 H7
status --all
wait --healthy --timeout 0
nonsense
status --nonsense
""".strip().splitlines()

LOCAL_COMMANDS = """
plan 'fattree2 4'
plan 'torus 4 4 1 1' -R all
plan 'fattree2 4' --routing_engine updn --cut S0:3 --dump .
plan nonsense
diff same.topo
diff other.topo
diff missing.topo
check -F empty.conf -P partitions -Y empty.conf
check -F empty.conf -P broken
topology fattree2 4 --cut 1 --seed 2 --lids 12 --spare 1
help
help status
--version
--socket nowhere status
""".strip().splitlines()

ROUTES = ["", "metrics", "metrics?ports=none", "metrics?ports=some", "api/status", "api/map",
          "api/events?after=1&last=5", "api/why?node=H5", "api/why?node=nobody",
          "api/counters?node=H1", "api/path?from=H1&to=H6&pkey=0x7fff"]


def json_facts(value: Any, path: str = "") -> Iterator[str]:
    """The path and type of every value. A null promises only that its field is there."""
    yield f"field {path}"
    if isinstance(value, dict):
        for name, member in value.items():
            yield from json_facts(member, f"{path}.{name}")
    elif isinstance(value, list):
        for member in value:
            yield from json_facts(member, f"{path}[]")
    elif value is not None:
        kinds = {bool: "boolean", str: "string"}
        yield f"{kinds.get(type(value), 'number')} {path}"


def output_facts(text: str) -> set[str]:
    try:
        return set(json_facts(json.loads(text)))
    except json.JSONDecodeError:
        return set()


def metric_facts(text: str) -> Iterator[str]:
    yield from (f"{kind} {name}" for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", text, re.M))
    for name, labels in re.findall(r"^(\w+)\{(.*)\}", text, re.M):
        yield from (f"label {name} {label}" for label in re.findall(r'(\w+)="[^"]*"', labels))


def settings_facts(place: Standalone, words: Iterable[object]) -> set[str]:
    """The exit status of weftd with these flags, and the settings that it then has."""
    written = place.file("written.conf", "")
    run = place.run(WEFTD, "-F", place.file("empty.conf", ""), *words, "-c", written)
    settings = re.findall(r"^#?([a-z]\w* .*)$", written.read_text(), re.M)
    return {f"exit {run.returncode}", *settings}


def observe_flags(probes: Iterable[str]) -> Facts:
    """Each probe is a flag with its value."""
    with Standalone(SHAPE) as place:
        return {probe: sorted(settings_facts(place, probe.split())) for probe in probes}


def observe_keys(lines: Iterable[str]) -> list[str]:
    """The settings that result from a config file of these lines."""
    with Standalone(SHAPE) as place:
        return sorted(settings_facts(place, ["-F", place.file("all.conf", "\n".join(lines))]))


class Site:
    """A daemon on a simulated fabric, whose partitions have been edited since it read them."""

    def __init__(self, place: Standalone) -> None:
        self.manager: Manager = place.start_weftd("-P", place.file("partitions", PARTITIONS))
        self.manager.wait_up()
        place.file("partitions", NEW_PARTITIONS)
        self.env = self.manager.env

    def command(self, line: str) -> set[str]:
        run = self.manager.weft("--json", *shlex.split(line))
        return {f"exit {run.returncode}", *output_facts(run.stdout)}

    def request(self, line: str) -> set[str]:
        with socket.socket(socket.AF_UNIX) as control:
            control.settimeout(PATIENCE_S)
            control.connect(str(self.manager.socket))
            control.sendall(line.encode() + b"\n")
            with control.makefile() as lines:
                answer = next(each for each in map(json.loads, lines) if "item" not in each)
        return {f"exit {answer['status']}", f"protocol {answer['protocol']}",
                *(f"field {name}" for name in answer)}

    def play(self, lines: Iterable[str]) -> Facts:
        """Each line is a command, or a request in the control protocol."""
        def step(line: str) -> set[str]:
            return self.request(line) if line.startswith("{") else self.command(line)

        facts = {}
        for number, line in enumerate(lines):
            use = line.removeprefix("until ")
            if use != line:
                wait_until(lambda: "exit 1" in step(use), f"bad news from {use}")
            facts[f"{number:02} {line}"] = sorted(step(use))
        return facts

    def fetch(self, port: int, route: str) -> set[str]:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{port}/{route}", timeout=PATIENCE_S) as response:
                status, text = response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            status, text = error.code, error.read().decode()
        return {f"status {status}", *output_facts(text), *metric_facts(text)}

    def browse(self) -> Facts:
        port = free_port()
        command = [str(WEFT), "web", "--listen", f"127.0.0.1:{port}", "--host-name", "weft.test"]
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout and server.stdout.readline()
                return {f"GET /{route}": sorted(self.fetch(port, route)) for route in ROUTES}
            finally:
                server.terminate()


def observe_commands() -> Facts:
    with Standalone(SHAPE) as place:
        site = Site(place)
        for name, text in {"same.topo": site.manager.weft("export").stdout,
                           "other.topo": place.output(WEFT, "topology", "fattree2 6"),
                           "partitions": PARTITIONS, "broken": "blue=0x10 = ;\n"}.items():
            (site.manager.folder / name).write_text(text)
        local = {line: sorted(site.command(line)) for line in LOCAL_COMMANDS}
        return {**local, **site.play(COMMANDS), **site.browse()}


def observe_requests(requests: Iterable[str]) -> Facts:
    with Standalone(SHAPE) as place:
        return Site(place).play(requests)


def capture_request(place: Standalone, line: str) -> str:
    """What `weft` sends for a command; empty if it sends nothing."""
    use = line.removeprefix("until ")
    if "nonsense" in use:
        return ""
    path = place.folder / "capture"
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        with subprocess.Popen([str(WEFT), "--socket", str(path), *shlex.split(use)],
                              stderr=subprocess.DEVNULL):
            # It asks for the version first, to see that the daemon is alive.
            for answer in (b'{"protocol":1,"status":0,"result":{}}\n', b""):
                with listener.accept()[0] as connection, connection.makefile() as text:
                    request = text.readline().strip()
                    connection.sendall(answer)
    return line.removesuffix(use) + request


def flag_probes(place: Standalone) -> Iterator[str]:
    """Every spelling of every flag that --help lists, with a value if it takes one."""
    samples = {"MODE": "loopback", "PORT": "1234", "WHICH": "in", "ENGINES": "updn,minhop",
               "PREFIX": "0xfec0000000000001", "FILE": "/dev/null", "FILE|SHAPE": "torus:3"}
    for line in re.findall(r"^  (-.*)$", place.output(WEFTD, "--help"), re.M):
        words = line.replace(",", "").split()
        value = "" if words[-1].startswith("-") else " " + samples.get(words.pop(), "2")
        yield from (flag + value for flag in words)


def changed_setting(line: str) -> str:
    """The key with another value than its default, where one is easily found."""
    key, value = line.split(" ", 1)
    other = {"TRUE": "FALSE", "FALSE": "TRUE"}.get(value, value)
    return f"{key} {int(value) + 1}" if value.isdigit() else f"{key} {other}"


def common(records: list[Facts]) -> Facts:
    """What does not depend on timing. A field with a type needs no other mention."""
    facts = {}
    for probe in records[0]:
        kept = set.intersection(*(set(record[probe]) for record in records))
        typed = {"field " + fact.split(" ", 1)[1] for fact in kept if not fact.startswith("field")}
        facts[probe] = sorted(kept - typed - {"field "})
    return facts


def record() -> dict[str, Any]:
    with Standalone(SHAPE) as place:
        defaults = settings_facts(place, []) - {"exit 0"}
        flags = observe_flags(flag_probes(place))
        requests = list(filter(None, (capture_request(place, line) for line in COMMANDS)))
    keys = [other if "exit 0" in observe_keys([other := changed_setting(line)]) else line
            for line in sorted(defaults)]
    return {
        "flags": {probe: sorted(set(facts) - defaults) for probe, facts in flags.items()},
        "config": keys,
        "settings": observe_keys(keys),
        "commands": common([observe_commands() for _ in range(5)]),
        "requests": common([observe_requests(requests) for _ in range(5)]),
    }


if __name__ == "__main__":
    json.dump(record(), sys.stdout, indent=0)
    print()
