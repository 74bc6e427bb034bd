"""Every name in the API reference can be used from its docstring alone.

Functions are read from the source, because jaxtyping's import hook wraps the imported ones.
"""

import ast
import dataclasses
import importlib
import re
from pathlib import Path

import pytest

import pacjax

MODULES = (Path(__file__).parent.parent / "docs/reference.txt").read_text().split()


def section(docstring, title):
    """The text under a Google-style heading, or nothing."""
    found = re.search(rf"^{title}:\n((?: {{4}}.*\n?|\n)+)", docstring, re.MULTILINE)
    return found[1] if found else ""


def listed(text):
    """The names before the colons. Several may share an entry, separated by commas."""
    return re.findall(r"\w+", " ".join(re.findall(r"^ {4}([\w*, ]+):", text, re.MULTILINE)))


def parameters(function):
    names = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    return [name for name in names if name not in ("self", "cls")]


def refuses(function):
    nodes = list(ast.walk(function))
    called = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    checks = any(re.search(r"\b_?check_\w+$", name) for name in called)
    return checks or any(isinstance(node, ast.Raise) for node in nodes)


def faults(node, owner, prefix=""):
    """What the docstrings of a function, or of a class and its methods, get wrong."""
    name, docstring = prefix + node.name, ast.get_docstring(node) or ""
    if isinstance(node, ast.ClassDef):
        cls = getattr(owner, node.name)
        methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
        for method in methods.values():
            if not method.name.startswith("_"):
                yield from faults(method, cls, f"{name}.")
        bodies = [methods[each] for each in ("__init__", "__post_init__") if each in methods]
        if "__init__" in methods:
            wanted = parameters(methods["__init__"])
        elif dataclasses.is_dataclass(cls):
            wanted = [field.name for field in dataclasses.fields(cls)]  # Inherited ones too.
        else:
            wanted = getattr(cls, "_fields", [])
        given = listed(section(docstring, "Args") or section(docstring, "Attributes"))
    else:
        bodies, wanted, given = [node], parameters(node), listed(section(docstring, "Args"))
        brief = prefix and not wanted  # A property, or a method without arguments.
        void = node.returns is not None and ast.unparse(node.returns) == "None"
        if not (brief or void or section(docstring, "(?:Returns|Yields)")):
            yield f"{name} lacks Returns"
    if not docstring:
        yield f"{name} has no docstring"
    if sorted(given) != sorted(wanted):
        yield f"{name} lists {given}, but takes {list(wanted)}"
    if any(map(refuses, bodies)) and not section(docstring, "Raises"):
        yield f"{name} lacks Raises"


def module_faults(name, only=None):
    module = importlib.import_module(name)
    for node in ast.parse(Path(module.__file__).read_text(encoding="utf-8")).body:
        public = isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name[0] != "_"
        if public and only in (None, node.name):
            yield from faults(node, module)


@pytest.mark.parametrize("module", MODULES)
def test_module_is_documented(module):
    assert list(module_faults(module)) == []


@pytest.mark.parametrize("name", pacjax.__all__)
def test_exported_name_is_documented(name):
    assert list(module_faults(getattr(pacjax, name).__module__, only=name)) == []


def test_a_bad_docstring_is_caught():
    source = '''
def width(n, beta) -> float:
    """A width.

    Args:
        n: The sample size.
        temperature: The old name.
    """
    return n / check_positive("beta", beta)
'''
    assert list(faults(ast.parse(source).body[0], None)) == [
        "width lacks Returns",
        "width lists ['n', 'temperature'], but takes ['n', 'beta']",
        "width lacks Raises",
    ]
