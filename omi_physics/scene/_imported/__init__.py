"""What the importers of URDF, MJCF and the like share: file access, and links made into bodies."""
