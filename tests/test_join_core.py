"""Tests the tool that joins the core's sources, and that both builds look alike from Python."""

import ast
import importlib
import pickle
import re
from pathlib import Path
from textwrap import dedent

import pytest

from omi_physics._core.api import geometry
from tools.join_core import Core, JoinError, definitions, join, parse, read_core

CORE = Path(__file__).parents[1] / "omi_physics" / "_core"


def core_of(**texts):
    """A core of the files in one folder. `a_pyx` is f/a.pyx."""
    return Core({"f/" + name.replace("_", "."): dedent(text) for name, text in texts.items()})


def joined(**texts):
    modules = ["f/" + name.removesuffix("_pyx") for name in texts if name.endswith("_pyx")]
    files = join(core_of(**texts), {"unit": modules})
    return files["unit.pxd"] + files["unit.pyx"]


@pytest.mark.parametrize(("source", "names"), [
    ("cdef inline (int, int) pair(int a, int b=2) noexcept nogil:\n    return a, b", "pair"),
    ("cdef const double A = 1, B = f(2, 3)  # m, C", "A B"),
    ("cdef Array[Key] keys, more[<int>COUNT]", "keys more"),
    ("cdef dict table = {k: v for k, v in enumerate(x)}", "table"),
    ("ctypedef void (*Job)(void* context,\n    int first) noexcept", "Job"),
    ('cdef struct Body "Body":\n    int field', "Body"),
    ("cdef enum Kind:\n    A, B = 4\n    C", "Kind A B C"),
    ('cdef extern from *:\n    """\n#define X\n"""\n    enum: N\n    void f[T] "g" (T)', "N f"),
    ("cdef class Engine(Base):\n    def step(self): pass", "Engine"),
    ("from a.b import (c, d as e)\nimport os.path", "c e os"),
    ('A, B = 1, 2\nif A:\n    C = "c"\nfor d, e in f:\n    g[d] = e', "A B C d e"),
])
def test_top_level_names_are_found(source, names):
    assert [name for each in parse(source) for name, _ in definitions(each)] == names.split()


def test_each_file_stands_once_after_what_it_cimports():
    text = joined(
        a_pyx="from .b cimport (f,\n    g)\nfrom .c cimport C\ncdef int x = f(C)",
        b_pxd="from .c cimport C\ncdef int f(int)\ncdef int g()",
        b_pyx="cdef int f(int n):\n    return n",
        c_pxd="cdef enum:\n    C = 1",
        unused_pxd="cdef enum:\n    D = 1",
    )
    assert re.findall(r"# f/(.*)", text) == ["c.pxd", "b.pxd", "b.pyx", "a.pyx"]
    assert "cimport" not in text


def test_modules_with_the_same_names_behave_as_they_did_apart():
    source = """
        from types import SimpleNamespace
        SIZE = {size}
        def abs(x):
            return "own"
        def measure(scale=SIZE):
            box = SimpleNamespace(SIZE=SIZE * scale)
            return box.SIZE, f"SIZE {{SIZE}}", SIZE == {size}, abs(-1), __name__
        def echo(SIZE):
            return SIZE
        class Holder{size}:
            SIZE = "member"
            def measure(self):
                return measure()[0]
    """
    core = core_of(a_pyx=source.format(size=2), b_pyx=source.format(size=3), c_pyx="N = abs(-1)")
    unit = {}
    exec(join(core, {"unit": ["f/a", "f/b", "f/c"]})["unit.pyx"], unit)
    for module, size in (("a", 2), ("b", 3)):
        measure, echo = (unit[core.joined_name(f"f/{module}", n)] for n in ("measure", "echo"))
        assert measure() == (size**2, f"SIZE {size}", True, "own", f"omi_physics._core.f.{module}")
        assert echo(SIZE=7) == 7
        holder = unit[f"Holder{size}"]()
        assert (holder.SIZE, holder.measure()) == ("member", size**2)
    assert unit["N"] == 1


def test_a_new_name_reaches_every_file_that_cimports_it():
    text = joined(
        a_pxd="cdef struct Hit:\n    int Hit",
        b_pxd="from .a cimport Hit\ncdef struct Cast:\n    Hit hit",
        b_pyx="cdef Hit through_its_pxd",
        c_pyx="from .b cimport Hit\nfrom . cimport a\ncdef Hit passed_on\ncdef a.Hit by_module",
        d_pyx="def Hit():\n    pass",
    )
    for line in ("struct Hit__f_a:", "int Hit\n", "Hit__f_a hit", "Hit__f_a through_its_pxd",
                 "Hit__f_a passed_on", "cdef Hit__f_a by_module", "def Hit()"):
        assert line in text


@pytest.mark.parametrize(("a", "b", "message"), [
    ("cdef class Ray:\n    pass", "cdef class Ray:\n    pass", "f/b: the name of the class `Ray`"),
    ("from math import pi", "from numpy import pi", "f/b.pyx: .* a different `pi`"),
    ('cdef extern from *:\n  int N "1"', 'cdef extern from *:\n  int N "2"', "a different `N`"),
    ("from libcpp cimport bool", "x = bool(1)", "f/b.pyx: the built-in `bool` is hidden"),
    ("from .b cimport x as y", "", "f/a.pyx: cimport plain names"),
])
def test_what_cannot_be_renamed_is_refused(a, b, message):
    with pytest.raises(JoinError, match=message):
        joined(a_pyx=a, b_pyx=b)


def test_a_unit_may_cimport_only_from_those_before_it():
    core = core_of(a_pyx="from .b cimport f", b_pxd="cdef f()", b_pyx="cdef f():\n    pass")
    files = join(core, {"low": ["f/b"], "high": ["f/a"]})
    assert files["high.pxd"] == "from omi_physics._core.low cimport *\n"
    with pytest.raises(JoinError, match="the unit `high` cimports f/b"):
        join(core, {"high": ["f/a"], "low": ["f/b"]})


def test_the_core_can_be_joined():
    """The editable build would not notice that it cannot."""
    build = (CORE / "meson.build").read_text("utf-8")
    unit_of = ast.literal_eval(re.search(r"^unit_of = ({[^}]*})", build, re.MULTILINE)[1])
    order = re.findall(r"'(\w+)':", re.search(r"^units = ({[^}]*})", build, re.MULTILINE)[1])
    core, units = read_core(CORE), {unit: [] for unit in (*order, "_kernels")}
    unit_of["solver/soft/soft_step"] = "_kernels"
    for path, source in core.sources.items():
        if path.endswith(".pyx"):
            units[unit_of.get(source.module) or unit_of[path.split("/")[0]]].append(source.module)
    assert all(units.values()) and len(join(core, units)) == 2 * len(units)


def test_each_module_has_the_functions_and_classes_of_its_stub():
    for stub in CORE.rglob("*.pyi"):
        name = ".".join(stub.relative_to(CORE.parents[1]).with_suffix("").parts)
        source = stub.with_suffix(".pyx").read_text("utf-8")
        for public in re.findall(r"^(?:def|class) (\w+)", stub.read_text("utf-8"), re.MULTILINE):
            if re.search(rf"\b{public}\b", source):  # and is not for type checkers alone
                assert hasattr(importlib.import_module(name), public), (name, public)


def test_pickles_and_messages_name_the_module_and_not_its_unit():
    assert repr(geometry.Geometry) == "<class 'omi_physics._core.api.geometry.Geometry'>"
    data = pickle.dumps(geometry.box(1, 2, 3), protocol=0)
    assert data.startswith(b"comi_physics._core.api.geometry\nbox\n")
    assert type(pickle.loads(data)) is geometry.Geometry
