"""The manual agrees with itself and with the programs."""
import itertools
import json
import re
import subprocess

from rig import ROOT, WEFT, wait_until
from rig.web import Web, fetch

PAGES = {path: path.read_text() for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)


def anchors(text):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(path):
    """The file and the anchor of each link that stays within the project."""
    for target in re.findall(r"\]\((?!\w+:)([^)]+)\)", PAGES[path]):
        file, _, anchor = target.partition("#")
        yield (path.parent / file).resolve() if file else path, anchor


def test_every_link_leads_somewhere():
    dead = [(path.name, file.name, anchor) for path in PAGES for file, anchor in links(path)
            if not file.exists() or anchor and anchor not in anchors(PAGES[file])]
    assert dead == []


def test_the_readme_names_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {file for file, _ in links(readme)} == {readme}


def test_the_list_of_findings_is_that_of_the_code():
    subprocess.run([ROOT / "scripts/list-findings", "--check"], check=True)


def test_a_bad_cable_is_found_as_the_manual_says(standalone):
    manager = standalone("fattree2 8").start_weftd().wait_up()
    manager.ask("inject", "errors", "S4:6", 50)
    wait_until(lambda: "(rising)" in manager.weft("counters", "--errors", "--fresh").stdout
               and " bad " in manager.weft("cables").stdout, "enough errors for a verdict")
    assert "[link_errors]\n" in manager.weft("status").stdout
    # The verdict rests on the rate of symbol errors, so the row must show that one.
    assert re.search(r"^S4:6 .* bad .* \d\.\de-\d\d ", manager.weft("cables").stdout, re.MULTILINE)
    for line in ("drain S4:6", "inject cut S4:6", "wait S4:6 --gone", "inject errors S4:6 0",
                 "inject restore S4:6", "wait S4:6", "undrain S4:6", "forget S4:6",
                 "wait --healthy"):
        assert manager.weft(*line.split()).returncode == 0, line


def options_by_command():
    """Those that help gives both as JSON and in its text."""
    options = {}
    for command in json.loads(subprocess.check_output([WEFT, "help", "--json"]))["commands"]:
        text = subprocess.check_output([WEFT, "help", command["name"]], text=True)
        options[command["name"]] = set(re.findall(r"--[\w-]+", text)) & {
            "--" + argument["name"] for argument in command["arguments"]}
    return options


def test_every_command_is_listed_and_every_example_has_real_options():
    options = options_by_command()
    rows = "\n".join(re.findall(r"^\|.*", PAGES[ROOT / "docs/commands.md"], re.MULTILINE))
    assert set(options) - set(re.findall(r"`([a-z]+)[ `]", rows)) == set()
    # The first two take weftd's flags as well, and after `sim run` comes another program.
    unchecked = {"plan", "check", "sim"}
    for path, text in PAGES.items():
        for command, rest in re.findall(r"(?:`|^ *(?:\$ )?)weft ([a-z]+)([^`#|&\n]*)", text, re.M):
            assert command in options, (path.name, command)
            used = set(re.findall(r"--[\w-]+", rest)) - {"--json", "--socket"}
            assert command in unchecked or used <= options[command], (path.name, command, used)


def expanded(pattern):
    """The names that braces within a name stand for. Those at its end list its labels."""
    parts = re.split(r"[{}]", re.sub(r"(?<!_)\{[^{]*\}$", "", pattern))
    return {"".join(each) for each in itertools.product(*(part.split(",") for part in parts))}


def test_the_metrics_that_are_listed_are_those_that_are_served(standalone, cleanup):
    manager = standalone("fattree2 4").start_weftd().wait_up()
    manager.ask("counters", "--fresh")
    text = fetch(cleanup.enter_context(Web(manager.env)).url + "metrics")[1]
    served = set(re.findall(r"# TYPE (?:weft|infiniband_switch|infiniband_hca)_(\w+)", text))
    section = PAGES[ROOT / "docs/monitoring.md"].split("\n## Metrics\n")[1].split("\n## ")[0]
    cells = " ".join(re.findall(r"^\| (?!About).*?\|(.*)\|$", section, re.MULTILINE))
    assert set().union(*map(expanded, re.findall(r"`(.*?)`", cells))) == served
