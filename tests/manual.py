"""Run the manual's examples: `python` as code, `pycon` as doctests, `console` in a shell."""

import doctest
import os
import re
import subprocess
import sysconfig

EXAMPLE = re.compile(r"^```(python|pycon|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DOWNLOADS = "<!-- downloads -->\n"


def read(page):
    return page.read_text(encoding="utf-8")


def examples(page, downloads=False):
    """A block that follows DOWNLOADS is left out unless it is asked for."""
    text = read(page)
    return [
        block
        for block in EXAMPLE.finditer(text)
        if downloads or not text.endswith(DOWNLOADS, 0, block.start())
    ]


def run_examples(page, blocks, namespace):
    """Run some of a page's examples in order, leaving what they define in `namespace`."""
    namespace.setdefault("__name__", "__main__")
    for block in blocks:
        language, code = block.groups()
        line = block.string.count("\n", 0, block.start(2))
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), namespace)
        elif language == "console":
            run_commands(code)
        else:
            test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
            test.globs = namespace
            runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
            assert runner.run(test, clear_globs=False).failed == 0


def run_commands(transcript):
    """Each line that starts with `$ ` must print the lines below it."""
    variables = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.defpath}
    for exchange in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        line, _, expected = exchange.partition("\n")
        result = subprocess.run(
            line, shell=True, env=variables, capture_output=True, encoding="utf-8", check=False
        )
        assert (result.returncode, result.stdout + result.stderr) == (0, expected), result
