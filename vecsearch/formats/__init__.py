"""Reading and writing users' files. `source.read` is the way in."""
