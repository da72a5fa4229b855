"""Closed classes of words, which grammar fixes and no corpus adds to. All are case-folded.

Most are English. In another language, a word that isn't listed counts as one that matters.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _by_first(groups: str) -> dict[str, str]:
    """Each word of a comma-separated group, mapped to the group's first."""
    return {word: group.split()[0] for group in groups.split(",") for word in group.split()}


NEGATIONS = _words("""
    not no never none nothing nobody nowhere neither nor without cannot non hardly barely scarcely
    dont doesnt didnt isnt arent wasnt werent cant couldnt wont wouldnt shouldnt havent hasnt
    hadnt aint mustnt neednt
    nicht kein keine keinen keiner keinem nie niemals nichts ohne pas jamais rien aucun aucune
    sans nunca nada nadie ningún ninguna sin não nem sem mai senza niet geen nooit inte ikke ej
    değil yok tidak bukan không не нет ни никогда без ні δεν μην όχι לא אין لا ليس لم لن नहीं मत
    不 没 沒 无 無 非 未 别 別 안 못
""")

# A label that takes back what it is put on.
DENIALS = _words("""
    false fake untrue wrong hoax debunked misleading myth lie lies satire retracted correction
    rumor rumour unconfirmed cancelled canceled falsch faux falso bulo фейк ложь 假 谣
""")

FILLERS = _words("""
    a an the that some any there it its and so then also just really actually exactly truly ever
    very quite please oh hey hi lol ok okay well is are am be been being do does has have s as
""")
PERSONS = _by_first("""
    i me my mine myself, we us our, you your yours yourself, he him his, she her, they them their,
    someone one anyone anybody somebody
""")
MOODS = _by_first("was were did had, will shall, would, can could, should, must, may might")
PREPOSITIONS = _by_first("in on at of, to into, for, with, about, from, by, than")
POINTERS = _words("this these those")
ASKING = _by_first("what which, who whom, whose, when, where, why, how")
FUNCTION_WORDS = FILLERS.union(PERSONS, MOODS, PREPOSITIONS, POINTERS, ASKING)
AUXILIARIES = _words("is are am do does has have").union(MOODS)
# These open a question even where its question mark was left out.
OPENERS = _words("""
    que qué cómo como cuál cuándo dónde quién quem qual onde wie warum wer wann wo welche
    comment pourquoi quel quelle où perché hoe waarom как что почему где кто
""").union(ASKING)
# Words that other languages lack, where "a", "do" or "was" could be theirs.
SURELY_ENGLISH = _words("""
    the are what how why which who when where does can you your and with from this that it
    should would about there their they were been i is my of for have has to at
""")

# Words that only press a question: "the best way", "my own".
EMPHASIS = _words("best good great most more own even possible")

# Words that turn a sentence around, although a vector or a transformer hardly sees them.
PIVOTS = _words("""
    almost nearly only except unless against anti ex former fake false worse worst less least
    off above below before after until instead rarely seldom unlikely allegedly un
    yesterday tomorrow tonight minus plus left right north south east west
    man men woman women boy boys girl girls male female
""")

CONTRACTIONS = {"'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "'s": "is"}
NEGATED_STEMS = {"ca": "can", "wo": "will", "sha": "should", "ai": "is"}

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
NUMBERS = (
    {word: str(value) for value, word in enumerate(_UNITS.split())}
    | {word: str(10 * value) for value, word in enumerate(_TENS.split(), 2)}
    | {word: f"{value}th" for value, word in enumerate(_ORDINALS.split(), 1)}
    | {word: str(value) for value, word in enumerate(["ii", "iii", "iv"], 2)}
)
AMOUNTS = _words("""
    hundred hundreds thousand thousands million millions billion billions trillion lakh crore
    dozen dozens half quarter once twice double triple all every each few several
""")
WITHOUT_APOSTROPHE = {
    w.replace("'", ""): w for w in _words("i'm i've you're they're that's what's there's")
}
