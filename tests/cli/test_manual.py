"""The commands in the manual run, and print what it shows."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs" / "command.md").read_text(encoding="utf-8")
SESSIONS = re.findall(r"```console\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize("session", SESSIONS, ids=lambda session: session.split()[2])
def test_a_session(command, session):
    for example in re.split(r"^\$ semiaxis ", session, flags=re.MULTILINE)[1:]:
        line, shown = example.split("\n", 1)
        result = command(*shlex.split(line))
        printed = result.err + result.out
        assert doctest.OutputChecker().check_output(shown or "...", printed, doctest.ELLIPSIS), (
            printed
        )


def test_the_manual_names_only_options_that_exist(command):
    names = re.findall(r"^  (\w+)  ", command("--help").out, re.MULTILINE)
    helps = "".join(command(name, "--help").out for name in names)
    assert set(re.findall("--[a-z-]+[a-z]", MANUAL)) <= set(re.findall("--[a-z-]+", helps))
