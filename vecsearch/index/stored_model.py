"""An index's own copy of its model."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_64

from vecsearch.batches import Batch
from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.sentence_encoder import (
    KIND,
    PROBES,
    SentenceEncoder,
    are_alike,
    different_model,
)
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.errors import ModelError
from vecsearch.index.document_vectors import DocumentVectors
from vecsearch.models.model import Model
from vecsearch.models.model_files import MAPPED_FROM, model_file
from vecsearch.runtime.arrays import Ints
from vecsearch.runtime.safe_files import replacing
from vecsearch.store import folder
from vecsearch.store.snapshot import Snapshot, State
from vecsearch.store.transaction import Transaction


class StoredModel:
    """Loads the encoder that a revision names, once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._loaded: tuple[str, Encoder] | None = None
        self.supplied: Encoder | None = None  # by the caller, since an object can't be stored

    def encoder(self, state: State) -> Encoder:
        loaded = self._loaded
        if loaded is None or loaded[0] != state.model:
            loaded = self._loaded = state.model, self._open(state)
        return loaded[1]

    def supply(self, stored: Encoder, given: Encoder) -> None:
        """Refuses any model but the one that made the vectors."""
        if isinstance(stored, SentenceEncoder):
            stored.run_by(given)
            self.supplied, self._loaded = given, None
        elif not (stored.can_adapt and given.can_adapt) and not are_alike(
            stored.encode(PROBES), given.encode(PROBES)
        ):
            raise different_model(given, stored)

    def _open(self, state: State) -> Encoder:
        # Reading gigabytes would slow every query; `check` does that.
        path = self.verify(state, up_to=MAPPED_FROM)
        try:
            with model_file(path) as (arrays, about):
                if about["kind"] != KIND:
                    return WordEncoder(Model.of(arrays, about))
                encoder = SentenceEncoder.saved(arrays, about)
        except ModelError as error:
            raise folder.damaged(self._folder, "its model file is unreadable") from error
        with suppress(ModelError):  # another process may have switched models since
            return encoder.run_by(self.supplied) if self.supplied else encoder
        return encoder

    def vectors(self, state: State) -> DocumentVectors:
        return DocumentVectors(self.encoder(state))

    def batches(self, snapshot: Snapshot, positions: Ints, has_vectors: bool) -> Iterator[Batch]:
        """Without vectors, it works even if the model is damaged."""
        if has_vectors:
            return self.vectors(snapshot.state).batches(snapshot, positions)
        return snapshot.batches(positions)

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
            encoder.save(draft)
            transaction.set_model(name, _checksum(draft))
        self._loaded = name, encoder
        if isinstance(encoder, SentenceEncoder) and encoder.is_callers_object:
            self.supplied = encoder


def _checksum(path: Path) -> str:
    checksum = xxh3_64()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum.update(block)
    return checksum.hexdigest()
