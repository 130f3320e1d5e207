"""Checks a URDF's XML, has `yourdfpy` parse it, and reports what it holds besides the robot."""

from __future__ import annotations

import io
from collections.abc import Iterator
from math import isfinite
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from ... import mathutil
from ..._interchange.frames import Frame
from ..._util.optional import require
from ..._util.spelling import suggestion
from ...diagnostics import InputError
from ...model import IDENTITY, ORIGIN
from .._imported.source import ImportedFile
from .._imported.xml_files import parse_xml, refuse_xacro

# The elements that are read, within each. `yourdfpy` is given no others.
_CHILDREN = {
    "robot": "link joint material",
    "link": "inertial visual collision",
    "inertial": "origin mass inertia",
    "visual": "origin geometry material",
    "collision": "origin geometry",
    "geometry": "box sphere cylinder capsule mesh",
    "material": "color texture",
    "joint": "origin parent child axis limit dynamics mimic",
}
_SCALARS = """value radius length lower upper effort velocity damping friction multiplier offset
    ixx ixy ixz iyy iyz izz"""
# How many numbers each attribute holds.
_COUNTS = {
    "xyz": (3,), "rpy": (3,), "size": (3,), "scale": (1, 3), "rgba": (3, 4), "quat_xyzw": (4,),
    **dict.fromkeys(_SCALARS.split(), (1,)),
}
_TEXTS = ("name", "type", "link", "joint", "filename")  # the other attributes
_REQUIRED_ATTRIBUTES = {
    "link": "name", "joint": "name type", "parent": "link", "child": "link", "mimic": "joint",
    "box": "size", "sphere": "radius", "cylinder": "radius length", "capsule": "radius length",
    "mesh": "filename", "mass": "value", "inertia": "ixx iyy izz",
}
_MOST_FRICTION = 100.0  # Gazebo's users write up to 1e14 for a wheel that must not slip
_FOR_OTHERS = {
    "transmission", "ros2_control", "safety_controller", "calibration", "gazebo", "mujoco",
    "contact",
}
_REQUIRED_CHILDREN = {"joint": "parent child", "visual": "geometry", "collision": "geometry"}


class Urdf(NamedTuple):
    """A parsed file. The lists of `robot` are in the order of the elements of `root`."""

    robot: Any  # a yourdfpy.Robot
    root: Element  # only what is read, with its numbers checked
    frictions: dict[str, float]  # Gazebo's coefficient of each link that has one


def parse_urdf(source: ImportedFile) -> Urdf:
    """Reads the main file. Raises InputError if it is not a sound URDF."""
    whole = parse_xml(source.read(source.path), source.path.name)
    refuse_xacro(whole, source.path)
    if whole.tag != "robot":
        message = f"{source.path.name} is not URDF: its root is <{whole.tag}>, and not <robot>"
        raise InputError("invalid-model", message)
    yourdfpy = require("yourdfpy", "urdf")
    root, unread = Element("robot", name=whole.get("name", "")), dict[str, list[str]]()
    for part in whole:
        if part.tag in _CHILDREN["robot"].split():
            with source.log.catching():
                _copy(part, root, f"{part.tag} {part.get('name', '')!r}", unread)
        else:
            unread.setdefault(part.tag, [])
    source.log.raise_first_error()
    _report_unread(source, whole, unread)
    capsules = list(root.iter("capsule"))  # not in the standard, but PyBullet and MuJoCo take them
    for each in capsules:
        each.tag = "cylinder"
    try:
        robot = yourdfpy.URDF.load(
            io.BytesIO(tostring(root)), build_scene_graph=False, load_meshes=False).robot
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        raise InputError("invalid-model", f"{source.path.name} is not URDF: {error!r}") from None
    for each in capsules:
        each.tag = "capsule"
    return Urdf(robot, root, dict(_frictions(whole)))


def origin_of(element: Element) -> Frame:
    """Returns the frame of an element's `origin`.

    `yourdfpy` has it as a matrix, made with sines whose bits differ between machines.
    """
    if (origin := element.find("origin")) is None:
        return ORIGIN, IDENTITY
    xyz, rpy = (tuple(map(float, origin.get(key, "0 0 0").split())) for key in ("xyz", "rpy"))
    if turn := origin.get("quat_xyzw"):  # of URDF 1.1
        return xyz, tuple(mathutil.quat_normalize(list(map(float, turn.split()))).tolist())
    roll, pitch, yaw = mathutil.quat_from_axis_angle([(1, 0, 0), (0, 1, 0), (0, 0, 1)], rpy)
    return xyz, tuple(mathutil.quat_mul(yaw, mathutil.quat_mul(pitch, roll)).tolist())


def _copy(element: Element, parent: Element, owner: str, unread: dict[str, list[str]]) -> None:
    """Copies what is read of an element into `parent`. Raises InputError for a fault in it.

    `unread` gets the owners of all else, by its tag, or for an attribute by "TAG ATTRIBUTE".
    """
    def fault(problem: str) -> InputError:
        return InputError("invalid-model", f"{owner}: <{element.tag}> {problem}")

    copy = SubElement(parent, element.tag)
    for key, value in element.attrib.items():
        if key in _COUNTS and value.strip():
            numbers = _numbers(value)
            if numbers is None or len(numbers) not in _COUNTS[key]:
                count = " or ".join(map(str, _COUNTS[key]))
                raise fault(f"has {key}={value[:60]!r}, which must be {count} finite number(s)")
            copy.set(key, " ".join(map(repr, numbers)))
        elif key in _TEXTS:
            copy.set(key, value)
        elif key not in _COUNTS and not key.startswith("xmlns"):
            unread.setdefault(f"{element.tag} {key}", []).append(owner)
    turn = copy.get("quat_xyzw")
    if turn and ("rpy" in copy.attrib or not any(map(float, turn.split()))):
        raise fault("must have either rpy or a quat_xyzw that is not 0")
    for key in _REQUIRED_ATTRIBUTES.get(element.tag, "").split():
        if not copy.get(key):
            raise fault(f"has no {key}; add it")
    known = _CHILDREN.get(element.tag, "").split()
    for child in element:
        if child.tag in known:
            _copy(child, copy, owner, unread)
        elif element.tag == "geometry":
            raise fault(f"holds <{child.tag}>, which is no shape{suggestion(child.tag, known)}")
        elif child.tag != "material":  # a collision's means nothing
            unread.setdefault(child.tag, []).append(owner)
    for tag in _REQUIRED_CHILDREN.get(element.tag, "").split():
        if copy.find(tag) is None:
            raise fault(f"has no <{tag}>; add it")
    if element.tag == "geometry" and not len(copy):
        raise fault("has no shape; add one")


def _numbers(text: str) -> list[float] | None:
    words = text.split()
    if len(words) > 1:  # commas between numbers are common; in one word it may be a decimal comma
        words = [word.removesuffix(",") for word in words]
    try:
        numbers = list(map(float, words))
    except ValueError:
        return None
    return numbers if all(map(isfinite, numbers)) else None


def _frictions(whole: Element) -> Iterator[tuple[str, float]]:
    """Yields the friction of links, from Gazebo's `mu1` and PyBullet's `lateral_friction`."""
    given = [(each.get("reference"), each.find("mu1")) for each in whole.findall("gazebo")]
    given += [(each.get("name"), each.find("contact/lateral_friction"))
              for each in whole.findall("link")]
    for link, element in given:
        if link and element is not None:
            numbers = _numbers(element.get("value") or element.text or "")
            if numbers and numbers[0] >= 0:
                yield link, min(numbers[0], _MOST_FRICTION)


def _report_unread(source: ImportedFile, whole: Element, unread: dict[str, list[str]]) -> None:
    found = whole.findall("sensor") + whole.findall("gazebo/sensor")
    sensors = [each.get("name", each.get("type", "")) for each in found]
    source.report_loss("sensors have no counterpart, and are left out", sensors)
    unread.pop("sensor", None)
    source.report(
        "not-imported", "these elements are for controllers or other simulators, and only a link's"
        " friction is read from them", sorted(unread.keys() & _FOR_OTHERS))
    attributes = []  # that are no misspelling, of which a maker may add several to each joint
    for tag in sorted(unread.keys() - _FOR_OTHERS):
        key = tag.partition(" ")[2]
        known = (*_COUNTS, *_TEXTS) if key else " ".join(_CHILDREN.values()).split()
        place, cure = f"{unread[tag][0]}: " if unread[tag] else "", suggestion(key or tag, known)
        if key and not cure:
            attributes.append(f"<{tag}>")
        else:
            source.report("unknown-field", f"{place}<{tag}> is unknown here and is ignored{cure}")
    source.report("unknown-field", "these attributes are unknown here and are ignored", attributes)
    limited = [
        joint.get("name", "") for joint in whole.findall("joint") for each in joint.findall("limit")
        if joint.get("type") != "fixed" and any(_numbers(each.get("velocity", "")) or ())
    ]
    source.report("not-imported", "the speed limits of these joints are left to a controller",
                  limited)
