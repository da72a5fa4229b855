"""Every error that a caller can cause. Each message gives the cause and, if any, the fix.

A message names a parameter as `text=` or `header=False`, which the command line turns into a flag.
"""


class VecsearchError(Exception):
    """The root of all errors that vecsearch raises on purpose."""


class UsageError(VecsearchError, ValueError):
    """An argument has the wrong type or value."""


class FilterError(UsageError):
    """A filter is malformed."""


class InputError(VecsearchError, ValueError):
    """A file or document can't be read as it is."""


class LimitError(InputError):
    """Input is past one of the limits in `vecsearch.limits`."""


class ConflictError(InputError):
    """An id already holds different content."""


class ModelError(VecsearchError):
    """A model is missing, damaged or unsupported."""


class MissingExtraError(VecsearchError, ImportError):
    """A feature needs an optional dependency."""


class DocumentNotFoundError(VecsearchError, LookupError):
    """No document has the id."""


class StorageError(VecsearchError):
    """A file or index can't be read or written: a full disk, say, or a read-only folder."""


class IndexNotFoundError(StorageError):
    """The path holds no index."""


class IndexExistsError(StorageError):
    """The path is taken, by an index or by other files."""


class IndexDamagedError(StorageError):
    """An index's database or model is damaged."""


class IndexVersionError(StorageError):
    """An index was written by a newer vecsearch."""
