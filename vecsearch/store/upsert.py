"""The rules of `add` and `update`: numbering, and what happens when an id is already there."""

from bisect import bisect_right
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Literal, NamedTuple

import numpy as np

from vecsearch.batches import NO_METADATA, Batch, Places, decode_all, merged_metadata, same_metadata
from vecsearch.citations import without_place
from vecsearch.errors import ConflictError, InputError
from vecsearch.results import WriteReport
from vecsearch.runtime.arrays import Floats, Ints
from vecsearch.runtime.feedback import excerpt
from vecsearch.store import paths
from vecsearch.store.snapshot import Row
from vecsearch.store.transaction import Transaction

# For an id that is stored: refuse other content, change what is given, or replace the whole.
# Mirroring replaces, and deletes the other ids.
WriteMode = Literal["add", "update", "replace", "mirror"]
OnAppend = Callable[[int, Batch], None]  # the first position, and the rows from there on


class _Appended(NamedTuple):
    start: int
    places: Places
    numbered: Container[int]  # the rows whose ids we chose


class Upsert:
    """Writes the batches of one call.

    An index that stores vectors gives `encode`, for the new texts that come without one.
    """

    def __init__(
        self,
        transaction: Transaction,
        mode: WriteMode,
        on_append: OnAppend,
        encode: Callable[[list[str]], Floats] | None,
    ) -> None:
        self.report = WriteReport()
        self._transaction = transaction
        self._encode = encode
        self._overwrite = mode != "add"
        self._merges, self._prunes = mode == "update", mode == "mirror"
        self._on_append = on_append
        self._first_position = transaction.end
        self._first_number = transaction.state.next_number
        self._given: set[int] = set()  # older rows that this call named
        self._replaced: set[int] = set()
        self._appended: list[_Appended] = []
        self._wholes: dict[str, bool] = {}
        self._rows = self._passages = 0

    def write(self, batch: Batch) -> None:
        if self._overwrite and (batch.ids is None or None in batch.ids):
            row = batch.ids.index(None) if batch.ids else 0
            raise InputError(
                f"{batch.places[row]}: update needs an id for every document; "
                "name the id column with `id=`, or use add."
            )
        if self._first_position > 1:
            self._wholes |= batch.wholes
        self._rows += len(batch)
        self._passages += sum(map(bool, batch.contexts or ()))
        if not self._append(batch):
            self._append(self._without_known_ids(batch), certain=True)
        self.report.numbered = range(self._first_number, self._transaction.state.next_number)

    @property
    def overwritten(self) -> Ints:
        return np.fromiter(self._replaced, np.int64, len(self._replaced))

    @property
    def written(self) -> Ints:
        """The positions of new and overwritten rows."""
        return np.append(self.overwritten, np.arange(self._first_position, self._transaction.end))

    def finish(self, spared: Ints) -> None:
        """Delete what the source no longer has. `spared` are positions that it has all the same."""
        transaction = self._transaction
        if self._prunes:
            if not (self._given or self.report.added or len(spared)):
                raise InputError(
                    "The source has no documents, so pruning would empty the index; "
                    "nothing changed."
                )
            doomed = np.setdiff1d(self._not_given(transaction.positions()), spared, True)
        else:
            doomed = self._stale_pieces()
        transaction.delete(doomed)
        self.report.deleted = len(doomed)
        # A write that supplies most of an index decides what kind it is.
        if 2 * max(self._passages, self._rows - self._passages) > transaction.state.documents:
            transaction.state.is_of_passages = 2 * self._passages > self._rows

    def _not_given(self, positions: Ints) -> Ints:
        given = np.fromiter(self._given, np.int64, len(self._given))
        return positions[(positions < self._first_position) & ~np.isin(positions, given)]

    def _stale_pieces(self) -> Ints:
        """Passages that a document no longer has, and all that its passages take the place of."""
        transaction, stale = self._transaction, []
        if self._wholes and transaction.state.has_contexts:
            named = paths.positions_named_after(transaction, list(self._wholes))
            rows = transaction.rows_at(self._not_given(named))
            for row, whole in zip(rows, paths.wholes_of(transaction, rows), strict=True):
                if whole in self._wholes and (self._wholes[whole] or row.context):
                    if not self._overwrite:
                        raise _stored_already("", whole)
                    stale.append(row.position)
        return np.array(stale, np.int64)

    def _append(self, batch: Batch, certain: bool = False) -> bool:
        """Store rows as new ones. Unless `certain`, just try, since ids are rarely taken."""
        if not len(batch):
            return True
        state, start = self._transaction.state, self._transaction.end
        next_number = state.next_number
        numbered: Container[int]
        if batch.ids is None:
            ids, numbered = self._numbers(len(batch), (), certain), range(len(batch))
        else:
            numbered = {row for row, given in enumerate(batch.ids) if given is None}
            numbers = iter(self._numbers(len(numbered), set(batch.ids), certain))
            ids = [given or next(numbers) for given in batch.ids]
        if not self._transaction.append(ids, batch):
            if certain:
                raise ConflictError(f"{batch.places[0]}: an id here or just after is taken.")
            state.next_number = next_number
            return False
        self._appended.append(_Appended(start, batch.places, numbered))
        self.report.added += len(batch)
        self._store_vectors(range(start, start + len(batch)), batch)
        self._on_append(start, batch)
        return True

    def _store_vectors(self, positions: Sequence[int], batch: Batch) -> None:
        if self._encode and positions:
            vectors = self._encode(batch.ranked_texts) if batch.vectors is None else batch.vectors
            self._transaction.store_vectors(positions, vectors)

    def _has_stored_vector(self, batch: Batch, row: int, position: int) -> bool:
        if batch.vectors is None:
            return True
        [stored] = self._transaction.vectors_at([position], batch.vectors.shape[1])
        return _are_same(stored, batch.vectors[row])

    def _numbers(self, wanted: int, reserved: Container[object], look: bool) -> list[str]:
        state = self._transaction.state
        numbers: list[str] = []
        size = wanted
        while len(numbers) < wanted:
            tried = list(map(str, islice(count(state.next_number), size)))
            taken = self._transaction.rows_with(tried) if look else ()
            free = [n for n in tried if n not in taken and n not in reserved] if look else tried
            numbers += free[: wanted - len(numbers)]
            state.next_number = int(numbers[-1] if len(numbers) == wanted else tried[-1]) + 1
            size = max(wanted, min(4 * size, 4096))
        return numbers

    def _without_known_ids(self, batch: Batch) -> Batch:
        """Deal with the rows whose id is stored or repeated, and return the new ones."""
        if batch.ids is None:
            return batch
        stored = self._transaction.rows_with([given for given in batch.ids if given])
        metadata = list(batch.metadata or [NO_METADATA] * len(batch))
        chosen: dict[str | int, int] = {}  # for each id, in order of first sight, the row to use
        for row, given in enumerate(batch.ids):
            earlier = chosen.setdefault(given or row, row)
            if self._merges and (earlier != row or given in stored):
                old = metadata[earlier] if earlier != row else stored[str(given)].metadata
                metadata[row] = merged_metadata(old, metadata[row], batch.places, row)
            if earlier == row:
                continue
            same_text = batch.texts[earlier] == batch.texts[row] and (
                batch.vectors is None or _are_same(batch.vectors[earlier], batch.vectors[row])
            )
            if same_text and same_metadata(metadata[earlier], metadata[row]):
                self.report.unchanged += 1
            elif self._overwrite:
                chosen[given or row] = row
                self.report.superseded += 1
            else:
                raise _repeated(given, batch.places[earlier], batch.places[row])

        new, changed = [], {}
        for key, row in chosen.items():
            if not isinstance(key, str) or key not in stored:
                new.append(row)
                continue
            position, _, text, old_metadata, context = stored[key]
            if self._give_way(position, chosen):
                new.append(row)
                continue
            is_same_text = text == batch.texts[row] and self._has_stored_vector(
                batch, row, position
            )
            is_same = is_same_text and same_metadata(old_metadata, metadata[row])
            may_move = is_same_text and context and self._overwrite and not is_same
            if is_same or (may_move and _has_only_moved(old_metadata, metadata[row])):
                self.report.unchanged += 1
                self._note_given(position)
            else:
                self._count_replacement(position, key, batch.places[row])
            if not is_same:
                changed[position] = row
        batch = replace(batch, metadata=metadata)
        if changed:
            self._change(list(changed), batch.take(list(changed.values())), stored)
        return batch.take(new)

    def _change(self, positions: list[int], batch: Batch, stored: dict[str, Row]) -> None:
        old = [stored[str(key)] for key in batch.ids or ()]
        if any(row.text != text for row, text in zip(old, batch.texts, strict=True)):
            _check_guess(batch, list(stored.values()))
        texts = enumerate(batch.ranked_texts)
        renewed = [
            i for i, text in texts if batch.vectors is not None or text != old[i].ranked_text
        ]
        self._store_vectors([positions[i] for i in renewed], batch.take(renewed))
        self._transaction.overwrite(positions, batch)

    def _note_given(self, position: int) -> None:
        if position < self._first_position:
            self._given.add(position)

    def _count_replacement(self, position: int, given: str, place: str) -> None:
        is_new = position >= self._first_position
        if not self._overwrite:
            if is_new:
                appended = self._origin(position)
                raise _repeated(given, appended.places[position - appended.start], place)
            raise _stored_already(f"{place}: ", given)
        if is_new or position in self._replaced:
            self.report.superseded += 1
            return
        if position in self._given:  # its first mention matched what was stored
            self.report.unchanged -= 1
            self.report.superseded += 1
        self.report.replaced += 1
        self._replaced.add(position)
        self._note_given(position)

    def _give_way(self, position: int, reserved: Container[object]) -> bool:
        """If this call numbered the row, number it again: a later row has that id for its own."""
        if position < self._first_position:
            return False
        appended = self._origin(position)
        if position - appended.start not in appended.numbered:
            return False
        self._transaction.rename(position, self._numbers(1, reserved, look=True)[0])
        return True

    def _origin(self, position: int) -> _Appended:
        return self._appended[bisect_right(self._appended, position, key=lambda a: a.start) - 1]


def _are_same(vector: Floats, other: Floats) -> bool:
    return bool(np.abs(vector - other).max() <= 1e-6)  # normalising again can change the last bit


def _check_guess(batch: Batch, stored: list[Row]) -> None:
    """A file of ids and labels has no texts, and its labels must not take their place."""
    if batch.guessed_column is None:
        return
    keys = {key.casefold() for row in decode_all(row.metadata for row in stored) for key in row}
    old = sum(len(row.text) for row in stored) / len(stored)
    new = sum(map(len, batch.texts)) / len(batch)
    is_label = all(len(text.split()) <= 2 for text in batch.texts) and new < old / 2
    if is_label or batch.guessed_column.partition(".")[0].casefold() in keys:
        raise InputError(
            f"{batch.places[0]}: update needs each document's text, and the column "
            f"{excerpt(batch.guessed_column)} looks like metadata; add the texts, or if it does "
            "hold them, name it with `text=`."
        )


def _has_only_moved(old: str, new: str) -> bool:
    """Whether a passage's metadata differs in nothing but its place in the file."""
    before, after = map(without_place, decode_all([old, new]))
    return before == after


def _stored_already(place: str, id: str) -> ConflictError:
    return ConflictError(
        f"{place}{'id' if place else 'Id'} {excerpt(id)} is already stored with different content; "
        "use update to replace it."
    )


def _repeated(given: str | None, first: str, second: str) -> ConflictError:
    return ConflictError(
        f"Id {excerpt(given)} has different content at {first} and at {second}; "
        'to keep both, number the rows with `id=""`, or to keep the last, use update.'
    )
