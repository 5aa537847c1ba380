"""The docstrings, and the Python in the README and the manual."""

import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import isobit
import pytest

ROOT = Path(__file__).parents[3]


def test_every_public_name_has_a_docstring():
    items = [getattr(m, name) for m in (isobit, isobit.fft, isobit.linalg) for name in m.__all__]
    for owner in [item for item in items if inspect.isclass(item) and "isobit" in item.__module__]:
        items += [member for name, member in inspect.getmembers(owner) if not name.startswith("_")]
    described = [item for item in items if callable(item) or inspect.isdatadescriptor(item)]
    assert len(described) > 200
    assert [item for item in described if not item.__doc__] == []


def test_the_examples_of_the_docstrings():
    names = [f"isobit.{module.name}" for module in pkgutil.iter_modules(isobit.__path__)]
    modules = [isobit, *map(importlib.import_module, names)]
    results = [doctest.testmod(module, extraglobs={"isobit": isobit}) for module in modules]
    assert sum(result.attempted for result in results) > 10
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_code_of_the_manual(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    names = {}
    for block in blocks:
        exec(block, names)  # noqa: S102
