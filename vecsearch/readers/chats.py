"""A conversation, or any other list of pieces, as one text."""

from collections.abc import Iterator, Sequence
from typing import Any

from xxhash import xxh3_64_hexdigest

CONTENT_KEYS = ("content", "value", "text", "message", "parts", "utterance")
_CALL_KEYS = ("tool_calls", "function_call")
_BOOKKEEPING = ("id", "type", "tool_use_id", "call_id")  # these differ between copies of one chat
_LONGEST_SHOWN, _DEEPEST = 2_000, 8
_ROLE_KEYS = ("role", "from", "speaker", "sender", "author")
_ROLES = frozenset([
    "user", "human", "prompter", "customer", "assistant", "gpt", "chatgpt", "model", "bot", "ai",
    "agent", "system", "developer", "tool", "function",
])  # fmt: skip


def _role(turn: Any) -> str | None:
    roles = (str(turn.get(key)).lower() for key in _ROLE_KEYS) if isinstance(turn, dict) else ()
    return next((role for role in roles if role in _ROLES), None)


def are_chats(values: Sequence[Any]) -> bool:
    """Turns with roles. Messages between people with names are records, each by itself."""
    turns = [turn for value in values[:50] if isinstance(value, list) for turn in value[:20]]
    keys = *CONTENT_KEYS, *_CALL_KEYS
    has_role = [turn for turn in turns if _role(turn) and not turn.keys().isdisjoint(keys)]
    return 2 * len(has_role) > len(turns)


def shared_prompt(chats: Sequence[Any]) -> Any:
    """The system prompt, if all of several chats start with the same: it tells none apart."""
    firsts = [chat[0] if isinstance(chat, list) and chat else None for chat in chats]
    is_shared = len(firsts) > 1 and all(first == firsts[0] for first in firsts)
    return firsts[0] if is_shared and _role(firsts[0]) in ("system", "developer") else None


def as_text(pieces: list[Any], left_out: Any = None) -> tuple[str | None, list[Any]]:
    """The text, and what is left of the pieces. It is None for a list that holds no text."""
    texts, rest, has_bare_text = [], [], False
    for piece in pieces:
        said = others = piece
        if type(piece) is dict and piece != left_out:
            for key in CONTENT_KEYS:
                if key in piece:
                    others = piece.copy()
                    said = others.pop(key)
                    if type(said) is list:
                        said, parts = _with_attachments(said)
                        others |= {key: parts} if parts else {}
                    break
            if "tool_calls" in piece or "function_call" in piece:
                calls = _values([piece.get(key) for key in _CALL_KEYS])
                said = " ".join([said, *calls] if type(said) is str else calls)
        if type(said) is not str:
            rest.append(piece)
            continue
        texts.append(said)
        if said is piece:
            has_bare_text = True
        elif others:
            rest.append(others)
    if not (texts or not pieces or any(map(_role, pieces))):
        return None, rest
    is_one_line = has_bare_text and dict in map(type, pieces)  # words, with links among them
    return ("" if is_one_line else "\n").join(texts), rest


def _with_attachments(parts: list[Any]) -> tuple[str | None, list[Any]]:
    """Two chats that differ only in a picture or in a tool's result are no copies."""
    said, rest = as_text(parts)
    attached = [p for p in parts if type(p) is dict and "type" in p and "text" not in p]
    shown = _values([p for p in attached if type(p.get("content")) is not str])
    return "\n".join(filter(None, [said, *shown])) or said, rest


def _values(held: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(held, dict):
        held = [held[key] for key in sorted(held, key=str) if key not in _BOOKKEEPING]
    if isinstance(held, list):
        for item in held if depth < _DEEPEST else ():
            yield from _values(item, depth + 1)
    elif held is not None:
        is_file = len(shown := str(held)) > _LONGEST_SHOWN and " " not in shown
        yield xxh3_64_hexdigest(shown.encode(errors="replace")) if is_file else shown
