"""glTF files: the container, geometry, and a reader and a writer for each physics dialect."""
