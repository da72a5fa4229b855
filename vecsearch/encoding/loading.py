"""From whatever names a model to an encoder of the right kind."""

from vecsearch.encoding.encoder import Encoder, ModelLike
from vecsearch.encoding.sentence_encoder import SentenceEncoder
from vecsearch.encoding.weighting import with_weighting
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.errors import UsageError
from vecsearch.models.loading import load_model
from vecsearch.models.model import Model


def load_encoder(
    source: ModelLike | None,
    dim: int | None,
    weighting: str | None,
    limit: int | None,
    allow_pickle: bool,
) -> Encoder:
    model = load_model(
        source.model if isinstance(source, WordEncoder) else source, limit, allow_pickle
    )
    if isinstance(model, Model):
        model = model if weighting is None else with_weighting(model, weighting)
        return WordEncoder(model if dim is None else model.cut(dim))
    encoder = model if isinstance(model, SentenceEncoder) else SentenceEncoder.of(model)
    if weighting is not None or limit is not None:
        raise UsageError(
            f"`weighting=` and `limit=` are for word vectors, and {encoder.name} has none."
        )
    return encoder if dim is None else encoder.cut(dim)
