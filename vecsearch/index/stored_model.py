"""An index's own copy of its model."""

from pathlib import Path

from xxhash import xxh3_64

from vecsearch.encoding.encoder import Encoder
from vecsearch.errors import ModelError
from vecsearch.index.document_vectors import DocumentVectors
from vecsearch.models.model import MAPPED_FROM, Model
from vecsearch.runtime.safe_files import replacing
from vecsearch.store import folder
from vecsearch.store.snapshot import State
from vecsearch.store.transaction import Transaction


class StoredModel:
    """Loads the encoder that a revision names, once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._loaded: tuple[str, Encoder] | None = None

    def encoder(self, state: State) -> Encoder:
        loaded = self._loaded
        if loaded is None or loaded[0] != state.model:
            # Reading gigabytes would slow every query; `check` does that.
            path = self.verify(state, up_to=MAPPED_FROM)
            try:
                loaded = self._loaded = state.model, Encoder(Model.open(path))
            except ModelError as error:
                raise folder.damaged(self._folder, "its model file is unreadable") from error
        return loaded[1]

    def vectors(self, state: State) -> DocumentVectors:
        return DocumentVectors(self.encoder(state))

    def verify(self, state: State, up_to: float = float("inf")) -> Path:
        path = folder.data_file(self._folder, state.model)
        try:
            if path.is_symlink() or not path.is_file():
                raise FileNotFoundError(path)
            if path.stat().st_size < up_to and _checksum(path) != state.model_checksum:
                raise folder.damaged(self._folder, "its model file has changed")
        except OSError as error:
            raise folder.damaged(self._folder, "its model file is missing") from error
        return path

    def store(self, transaction: Transaction, encoder: Encoder) -> None:
        name = folder.new_model_name()
        with replacing(self._folder / name) as draft:
            encoder.model.save(draft)
            transaction.set_model(name, _checksum(draft))
        self._loaded = name, encoder


def _checksum(path: Path) -> str:
    checksum = xxh3_64()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum.update(block)
    return checksum.hexdigest()
