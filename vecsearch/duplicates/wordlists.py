"""The closed classes of words that the guards know by name. All are case-folded."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _canonical(groups: str) -> dict[str, str]:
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

# Words that say little, in the sense that adding or changing one rarely changes what is meant.
LIGHT = _words("""
    a an the this that these those some any is are am be been being do does did done doing have
    has having there it its of in on at for to by with about as into regarding through and so
    then also what which can could would should one ones i me my mine myself we us our you your
    yours yourself they them their someone somebody anyone anybody person people something
    anything s get gets getting got really actually exactly truly just ever even still very quite
    please possible way ways thing things kind kinds type types sort like such here via own other
    oh hey hi lol ok okay well how was were will from most best know tell use used using make
    makes need go going example examples main currently various different
""")

# Words that other languages lack. Two of the next set, which some share, also mark English.
ENGLISH = _words("""
    the are what how why which who when where does can you your and with from this that it
    should would about there their they were been
""")
LIKELY_ENGLISH = _words("a i is my of for be have has will to at if or in on was do did an any me")

# Light words that single something out, which in a very short text is the whole point.
POINTING = _words("this these your did")

# Light words that stop being so when one takes the other's place.
CONTRASTS = [
    (_words("i me my mine myself we us our you your yours yourself"), _words("they them their")),
    (_words("is are am will"), _words("was were")),
    (_words("will"), _words("did")),
    (_words("from"), _words("to into for")),
    (_words("by"), _words("to for with about on of at")),
]
# In a statement these differ too, unlike in "how do I" and "how can you".
STATEMENT_CONTRASTS = [
    (_words("i me my mine myself we us our"), _words("you your yours yourself")),
    (_words("i me my mine myself"), _words("we us our")),
    (_words("is are am was were do does did has have will"), _words("can could would should")),
    (_words("can could"), _words("should")),
    (_words("is are am has have"), _words("will")),
    (_words("most"), _words("some")),
    (_words("to"), _words("for with about at")),
    (_words("get gets got"), _words("make makes need use used")),
]
QUESTION_WORDS = _words("""
    what which how why who whom whose when where is are do does did can could should would will
""")

# Common words that turn a sentence around even when nothing takes their place.
PIVOTAL = _words("""
    almost nearly only except unless but against anti ex former late fake false wrong bad worse
    worst poor less least too little off out down over under above below before after until since
    again instead away lack fail refuse deny stop quit end avoid ban rarely seldom unlikely
    must ought allegedly supposedly maybe might may perhaps probably un dis mis pre post
    why when where he she man woman boy girl yesterday today tomorrow next last previous
    minus plus per
""")
OFTEN_IMPLIED = _words("why when where out off over today next per too end")

# Words with close vectors count as one if they differ only in such endings, or in spelling.
ENDINGS = _words("""
    e s es d ed ied y ly ily ing ment ion ions ation ional al ic ical ity ive ness ance ence ant
    ent ous ious n an ian ese i er ier est iest
""") | {""}
SPELLINGS = (("our", "or"), ("is", "iz"), ("ll", "l"), ("tre", "ter"), ("nce", "nse"), ("oe", "e"))

ARTICLES = _words("a an the")
PERSONS = _canonical("i me my, we us our, you your, he him his, she her, they them their")
DIRECTED = _words("to from than into by for before after over under in on of")
LINKING = DIRECTED | _words("like know tell use used make makes need gets got has about")
COPULAS = _words("is are was were have get")

# Spellings and near-synonyms that count as one word.
SAME = _canonical("""
    good great, improve enhance boost, begin start, buy purchase, big large, movie film,
    biggest largest, photo picture pic image, mean meaning definition, difference differ,
    quick fast quickly, think opinion view thought, who whom, he him his himself,
    she her hers herself, vs versus, usa america, tip advice suggestion, problem issue,
    phone smartphone mobile, website site, app application, child children kid, man men,
    woman women, life lives, choose chose chosen, lose lost, remove delete, recover retrieve,
    you u, your ur, thanks thank thx, famous popular, effect impact affect, if whether,
    why reason, country nation, everyone everybody, job career, create build, moral ethical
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
