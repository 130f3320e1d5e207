"""The compiled halves of the parts of `omi_physics.world`: what runs in every cheap call.

Unlike the rest of the core, these check their arguments and know the classes of the model. The
Python half of a part is a subclass, which adds the rarer operations and `save` and `restore`.
"""
