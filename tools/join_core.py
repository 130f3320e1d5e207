"""Joins the core's Cython modules into a few large ones, called units, for an install.

Nine tenths of the time to compile a small module is fixed cost, which a unit pays once.

    python join_core.py CORE OUT UNIT,UNIT... UNIT=MODULE...

A module is given by its path below CORE, with no suffix. A unit may cimport from those before it.
These files are written in OUT:

    UNIT.pxd    the .pxd of each of its modules and all that those cimport, in dependency order
    UNIT.pyx    the other .pxd files that it needs, and then the .pyx of each module
    _core/      for each module that Python imports, a .py file that takes its names from the unit

The cimports between the files are dropped. Where two modules define the same name, one or both are
given a suffix, in every file that sees them.
"""

import builtins
import re
import sys
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path, PurePosixPath

PACKAGE = "omi_physics._core"
NAME = r"[^\W\d]\w*"
STRING = "|".join(rf"{quote}(?:\\.|[^\\])*?{quote}" for quote in ('"""', "'''", '"', "'"))
TOKEN = re.compile(rf"#[^\n]*|[rbf]{{0,2}}(?:{STRING})|\w+|\\\n|.", re.DOTALL)


class JoinError(Exception):
    """The sources cannot be joined. The message says what to change."""


class Kind(Enum):
    """What a top-level name is, in the order of its claim to keep that name."""

    EXTERNAL = auto()  # imported from outside the core, or declared by a C++ header
    CLASS = auto()
    PYTHON = auto()  # any other attribute of the module
    C = auto()


@dataclass
class Statement:
    """A logical line, and the block that is indented below it."""

    tokens: list[str]
    body: list["Statement"] = field(default_factory=list)

    @cached_property
    def code(self) -> str:
        """The line without its strings and line breaks."""
        kept = (token for token in self.tokens if token[-1] not in "\"'")
        return " ".join("".join(kept).replace("\\\n", " ").split())

    def starts(self, pattern: str) -> re.Match[str] | None:
        return re.match(pattern, self.code)


def parse(text: str) -> list[Statement]:
    """Splits Cython source into its top-level statements, and drops the comments."""
    top = Statement([])
    open_blocks, tokens, depth = [(-1, top)], [], 0
    for token in TOKEN.findall(text + "\n"):
        if token[0] == "#":
            continue
        tokens.append(token)
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "\n" and depth == 0:
            if (line := "".join(tokens)).strip():
                indent = len(line) - len(line.lstrip())
                while open_blocks[-1][0] >= indent:
                    open_blocks.pop()
                open_blocks[-1][1].body.append(statement := Statement(tokens))
                open_blocks.append((indent, statement))
            tokens = []
    return top.body


def declared_names(code: str) -> list[str]:
    """The names in one C declaration, or in the line that begins a function or a type."""
    code = re.sub(r"^((cdef|cpdef|ctypedef|inline)\b ?)+", "", code)
    code = re.sub(rf"^([^(=]*)\(\*({NAME})\)", r"\1 \2", code)  # a function pointer
    count = 1
    while count:  # each innermost bracket goes, and a round one leaves a mark
        code, count = re.subn(r"(\()[^()[\]{}]*\)|[\[{][^()[\]{}]*[\]}]",
                              lambda match: "§" if match[1] else " ", code)
    heads = (re.split("[=:§]", part.lstrip("§"))[0] for part in code.split(","))
    return [name for head in heads for name in re.findall(NAME, head)[-1:]]


def definitions(statement: Statement, kind: Kind = Kind.C) -> Iterator[tuple[str, Kind]]:
    """The names that a statement binds in its module."""
    code = statement.code
    if statement.starts(r"cdef extern\b"):
        for declaration in statement.body:
            yield from definitions(declaration, Kind.EXTERNAL)
    elif enum := statement.starts(r"(?:cp?def |ctypedef )?enum\b ?(\w*) ?:(.*)"):
        if enum[1]:
            yield enum[1], Kind.CLASS if code.startswith("cpdef") else kind
        for members in (enum[2], *(line.code for line in statement.body)):
            yield from ((name, kind) for name in declared_names(members))
    elif imported := statement.starts(r"(?:from \S+ )?c?import \(?([^)]*)"):
        for part in filter(str.strip, imported[1].split(",")):
            yield part.split()[-1].partition(".")[0], Kind.EXTERNAL
    elif statement.starts(r"(cdef )?class\b"):
        yield declared_names(code)[0], Kind.CLASS
    elif statement.starts(r"(cp)?def\b"):
        yield declared_names(code)[0], Kind.PYTHON
    elif kind is Kind.EXTERNAL or statement.starts(r"(cdef|ctypedef)\b"):
        yield from ((name, kind) for name in declared_names(code))
    else:
        if targets := statement.starts(r"for ([\w, ]+) in |((?:\w+, )*\w+) =(?!=)"):
            yield from ((name, Kind.PYTHON) for name in re.findall(NAME, targets[1] or targets[2]))
        for line in statement.body:
            yield from definitions(line)


def rename(tokens: list[str], names: dict[str, str]) -> str:
    """Joins tokens, with `names` replaced except as attributes and as keywords of arguments."""
    text, depth = list(tokens), 0
    for i, token in enumerate(tokens):
        depth += (token == "(") - (token == ")")
        if tokens[i - 1 : i] == ["."]:
            continue
        if tokens[i + 1 : i + 2] == ["."] and (dotted := "".join(tokens[i : i + 3])) in names:
            text[i : i + 3] = names[dotted], "", ""  # a name in a module that is cimported whole
        elif token in names:
            is_keyword = depth and tokens[i + 1 : i + 2] == ["="] and tokens[i + 2] != "="
            text[i] = token if is_keyword else names[token]
        elif token.startswith(('f"', "f'")):
            text[i] = re.sub(r"{[^{}]*}", lambda m: rename(TOKEN.findall(m[0]), names), token)
    return "".join(text)


def render(statement: Statement, names: dict[str, str], is_member: bool = False) -> str:
    """The text of a statement and its block, with `names` replaced.

    A member of a type keeps its name, and so does a parameter that Python may pass by keyword.
    """
    own = set(declared_names(statement.code)) if is_member else set()
    if signature := statement.starts(r"(?:def|cpdef)\b[^(]*\((.*)\)"):
        parameters = declared_names(signature[1])
        names = {old: new for old, new in names.items() if old not in parameters}
    line = rename(statement.tokens, {old: new for old, new in names.items() if old not in own})
    has_members = statement.starts(r"(cdef |ctypedef )?(packed )?(struct|union|class|cppclass) ")
    return line + "".join(render(inner, names, bool(has_members)) for inner in statement.body)


class Source:
    """One .pyx or .pxd file. Its `path` is below the core, with forward slashes."""

    def __init__(self, path: str, text: str, modules: Container[str]) -> None:
        self.path, self.module = path, path.rpartition(".")[0]
        self.statements: list[Statement] = []  # all but the docstring and the core's cimports
        self.cimports: dict[str, str] = {}  # the module that each name comes from
        self.whole_modules: dict[str, str] = {}  # those that are cimported by their own name
        self.defined: dict[str, Kind] = {}
        self.origins: dict[str, str] = {}  # of a name from outside: its module, or its name in C++
        for statement in parse(text):
            if cimport := statement.starts(r"from (\.+)([\w.]*) cimport (.*)"):
                dots, package, names = cimport.groups()
                if re.search(r"\*|\bas\b", names):
                    raise JoinError(f"{path}: cimport plain names, not `{statement.code}`")
                where = PurePosixPath(path).parents[len(dots) - 1] / package.replace(".", "/")
                for name in re.findall(NAME, names):
                    if str(where) in modules:
                        self.cimports[name] = str(where)
                    else:
                        self.whole_modules[name] = str(where / name)
            elif statement.code:
                self.add(statement)
        self.needs = [*self.cimports.values(), *self.whole_modules.values()]

    def add(self, statement: Statement) -> None:
        is_internal = self.statements and self.statements[-1].code == "@cython.internal"
        for name, kind in definitions(statement):
            self.defined.setdefault(name, Kind.C if is_internal else kind)
            if imported := statement.starts(r"(?:from (\S+) )?import "):
                self.origins[name] = imported[1] or statement.code
        for line in statement.body if statement.starts(r"cdef extern\b") else ():
            for name, _ in definitions(line, Kind.EXTERNAL):
                in_cpp = re.search(rf'\b{name} "([^"]*)"', "".join(line.tokens))
                self.origins[name] = in_cpp[1] if in_cpp else name
        self.statements.append(statement)


class Core:
    """The core's sources, by path, and the names that had to change."""

    def __init__(self, texts: dict[str, str]) -> None:
        modules = {path.rpartition(".")[0] for path in texts}
        self.sources = {path: Source(path, text, modules) for path, text in sorted(texts.items())}
        self.renamed: dict[tuple[str, str], str] = {}  # by module and name

    def separate_names(self, paths: list[str]) -> None:
        """Renames what would collide, or hide a built-in, when these files share a namespace."""
        claims: dict[str, dict[str, Kind]] = defaultdict(dict)
        origins: dict[str, str] = {}
        for source in map(self.sources.__getitem__, paths):
            for name, kind in source.defined.items():
                claims[name].setdefault(source.module, kind)
            for name, origin in source.origins.items():
                if origins.setdefault(name, origin) != origin:
                    raise JoinError(f"{source.path}: another module of its unit has a different"
                                    f" `{name}` from Python or C++; give this one another name")
        for name, kinds in claims.items():
            keeper = min(kinds, key=lambda module: kinds[module].value)
            if kinds[keeper] is Kind.EXTERNAL and hasattr(builtins, name):
                self.refuse_uses_of_builtin(name, keeper, paths)
            for module, kind in kinds.items():
                if kind is Kind.EXTERNAL or module == keeper and not hasattr(builtins, name):
                    continue
                if kind is Kind.CLASS:
                    raise JoinError(f"{module}: the name of the class `{name}` is taken in its"
                                    " unit, and messages and pickles show it; choose another")
                self.renamed[module, name] = f"{name}__{module.replace('/', '_')}"

    def refuse_uses_of_builtin(self, name: str, hidden_by: str, paths: list[str]) -> None:
        for source in map(self.sources.__getitem__, paths):
            text = "".join(render(each, {name: "§"}) for each in source.statements)
            if "§" in TOKEN.findall(text) and name not in self.names_in(source):
                raise JoinError(f"{source.path}: the built-in `{name}` is hidden in its unit, as"
                                f" {hidden_by} declares that name; write `builtins.{name}`")

    def files_of(self, module: str) -> list[Source]:
        return [self.sources[module + end] for end in (".pxd", ".pyx")
                if module + end in self.sources]

    def joined_name(self, module: str, name: str) -> str:
        """What a name that a module defines or cimports is called in the units."""
        for source in self.files_of(module):
            if name in source.cimports:
                return self.joined_name(source.cimports[name], name)
        return self.renamed.get((module, name), name)

    def names_in(self, source: Source) -> dict[str, str]:
        """The top-level names that a file sees, and what each is called in the units."""
        names = {}
        for file in self.files_of(source.module):
            if file is source or file.path.endswith(".pxd"):
                for name in (*file.defined, *file.cimports):
                    names[name] = self.joined_name(source.module, name)
                for alias, module in file.whole_modules.items():
                    for name, new in self.names_in(self.sources[module + ".pxd"]).items():
                        names[f"{alias}.{name}"] = new
        return names

    def text(self, source: Source) -> str:
        """A file as it stands in a unit."""
        names = {old: new for old, new in self.names_in(source).items() if new != old}
        names["__name__"] = repr(f"{PACKAGE}.{source.module.replace('/', '.')}")
        return f"\n# {source.path}\n" + "".join(render(each, names) for each in source.statements)

    def in_order(self, paths: Iterable[str], own: Iterable[str] = ()) -> list[str]:
        """The files and all that they cimport, each after those that it needs.

        A .pyx also comes after those of the modules in `own` that it cimports, as it would be
        imported after them.
        """
        order, visited, own = [], set(), set(own)

        def visit(path: str) -> None:
            if path in visited or path not in self.sources:
                return
            visited.add(path)
            visit(self.sources[path].module + ".pxd")
            for module in self.sources[path].needs:
                visit(module + ".pxd")
            order.append(path)

        def visit_module(module: str) -> None:
            if module in own:
                own.remove(module)
                for source in self.files_of(module):
                    for other in source.needs:
                        visit_module(other)
                visit(module + ".pyx")

        for path in paths:
            visit_module(self.sources[path].module)
            visit(path)
        return order

    def facade(self, module: str, unit: str) -> str:
        """The Python module that stands for a compiled one."""
        source = self.sources[module + ".pyx"]
        lines = [f'"""The names of {module}.pyx, which is compiled as a part of `{unit}`."""',
                 f"from {PACKAGE} import {unit} as _unit"]
        lines += [f"{name} = _unit.{self.joined_name(module, name)}"
                  for name, kind in source.defined.items() if kind in (Kind.CLASS, Kind.PYTHON)]
        # A function is pickled by its module and name, which must be the same in every build.
        lines += [f"{name}.__module__ = __name__"
                  for statement in source.statements if statement.starts("def ")
                  for name, _ in definitions(statement) if (module, name) not in self.renamed]
        return "\n".join(lines) + "\n"


def join(core: Core, units: dict[str, list[str]]) -> dict[str, str]:
    """Returns the text of each unit's two files, by name."""
    layout: dict[str, tuple[str, list[str]]] = {}  # each file's own cimports, and its sources
    exporters: dict[str, str] = {}  # the unit whose .pxd holds each file
    for unit, modules in units.items():
        needed = core.in_order([module + ".pyx" for module in modules], own=modules)
        earlier = {exporters[path] for path in needed if path in exporters}
        needed = [path for path in needed if path not in exporters]
        for path in needed:
            module = core.sources[path].module
            if module + ".pyx" in core.sources and module not in modules:
                raise JoinError(f"the unit `{unit}` cimports {module}, which is neither in it nor"
                                " in a unit before it: see meson.build")
        declared = core.in_order(path for module in modules if (path := module + ".pxd") in needed)
        declared = [path for path in declared if path not in exporters]
        rest = sorted((path for path in needed if path not in declared),
                      key=lambda path: path.endswith(".pyx"))
        head = "".join(f"from {PACKAGE}.{other} cimport *\n" for other in units if other in earlier)
        layout[unit + ".pxd"], layout[unit + ".pyx"] = (head, declared), ("", rest)
        exporters |= dict.fromkeys(declared, unit)
        core.separate_names([*exporters, *rest])
    return {name: head + "".join(core.text(core.sources[path]) for path in paths)
            for name, (head, paths) in layout.items()}


def read_core(folder: Path) -> Core:
    return Core({path.relative_to(folder).as_posix(): path.read_text("utf-8")
                 for path in folder.rglob("[!.]*.p[xy][dx]")})


def main(folder: str, out: str, order: str, *members: str) -> None:
    units: dict[str, list[str]] = {unit: [] for unit in order.split(",")}
    for unit, module in (member.split("=") for member in members):
        units[unit].append(module)
    core = read_core(Path(folder))
    files = join(core, units)
    for unit, modules in units.items():
        for module in modules:
            if Path(folder, module + ".pyi").exists():
                files[f"_core/{module}.py"] = core.facade(module, unit)
    for name, text in files.items():
        path = Path(out, name)
        if not path.exists() or path.read_text("utf-8") != text:  # or it would be compiled again
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except JoinError as error:
        sys.exit(f"join_core.py: {error}")
