GUARDED: dict[object, object]

class Guarded:
    discarded: bool
