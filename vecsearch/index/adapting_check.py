"""When a write looks again at whether the default model suits the index's documents."""

from dataclasses import replace
from itertools import chain

import numpy as np

from vecsearch.encoding import adapting
from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.weighting import ADAPTED, unadapted
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.runtime.arrays import Ints, sample_of
from vecsearch.store.snapshot import Snapshot


def is_due(encoder: Encoder, before: int, documents: int, written: int) -> bool:
    """When the index has doubled or half of it is new, so the cost for each write stays level."""
    if not isinstance(encoder, WordEncoder) or not encoder.can_adapt:
        return False
    if documents < adapting.FEWEST_TEXTS or not written:
        return False
    if 2 * written >= documents or before < adapting.FEWEST_TEXTS:
        return True
    if fitted_at := encoder.model.settings.get("documents"):
        return documents >= 2 * fitted_at
    return documents.bit_length() > before.bit_length()  # only a glance, so it needs no record


def suited_encoder(encoder: Encoder, snapshot: Snapshot) -> Encoder:
    """The same encoder if it needs no change."""
    if not isinstance(encoder, WordEncoder) or not encoder.can_adapt:
        return encoder
    positions = snapshot.positions()
    if not adapting.is_needed(_sample(snapshot, positions, adapting.GLANCED_AT)):
        return WordEncoder(unadapted(encoder.model)) if encoder.weighting == ADAPTED else encoder
    sample = _sample(snapshot, positions, adapting.SAMPLE_TEXTS)
    model = adapting.adapted(encoder.model, sample, WordEncoder)
    return WordEncoder(replace(model, settings=model.settings | {"documents": len(positions)}))


def _sample(snapshot: Snapshot, positions: Ints, count: int) -> list[str]:
    texts = snapshot.texts_at(np.sort(positions[sample_of(len(positions), count)]))
    return [text[: adapting.READ_CHARACTERS] for text in chain.from_iterable(texts)]
