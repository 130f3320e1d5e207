"""Marks the classes whose objects a snapshot can write as bytes."""


class Storable:
    """A base for a class whose objects are nothing but their attributes.

    They are made again without calling `__init__`. The package's dataclasses, named tuples and
    enums are storable without it.
    """
