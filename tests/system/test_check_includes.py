"""scripts/check-includes, on small trees of sources."""
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check-includes"


def function(name, body=""):
    return f"void {name}(void)\n{{\n\t{body}\n}}\n"


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([SCRIPT, root], capture_output=True, text=True)


def test_includes_that_point_down_or_sideways_pass(tmp_path):
    result = check(tmp_path, {
        "base/text.h": "void text_trim(void);\n",
        "base/text.c": '#include "base/text.h"\n' + function("text_trim", "/* sm_run() */"),
        "wire/mad.h": '#include "base/text.h"\n',
        "sm/sm.c": '#include "wire/mad.h"\n' + function("sm_run", "text_trim();"),
    })
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize("files, message", [
    ({"fabric/fabric.c": '#include "sm/sm.h"\n'},
     "fabric may not use sm: fabric/fabric.c includes sm/sm.h"),
    ({"sim/sim.c": '#include "routing/graph.h"\n'}, "sim may not use routing"),
    ({"attic/old.c": ""}, "attic is not in the table of rooms"),
    ({"sa/a.c": '#include "sa/b.h"\n', "sa/b.c": '#include "perf/c.h"\n',
      "perf/c.h": '#include "sa/a.h"\n'}, "perf/c.h includes sa/a.h"),
    ({"sa/all.h": "void a_run(void);\nvoid b_run(void);\n",
      "sa/a.c": '#include "sa/all.h"\n' + function("a_run", "b_run();"),
      "sa/b.c": '#include "sa/all.h"\n' + function("b_run", "a_run();")},
     "sa/a.c uses b_run of sa/b.c"),
    ({}, "holds no C files"),
])
def test_a_fault_is_named(tmp_path, files, message):
    result = check(tmp_path, files)
    assert result.returncode == 1
    assert message in result.stdout
