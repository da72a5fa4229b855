"""The pairs here are model-labelled."""

import pytest

from vecsearch import deduplicate

TEMPLATE = (
    "The national statistics office of {} published its yearly report on unemployment, housing "
    "and the cost of living this morning, and the figures were widely discussed in parliament"
)
APART = {
    "negation": [
        ("the food is good", "the food is not good"),
        ("I can log in to my account", "I can't log in to my account"),
        ("I do like the new design", "i dont like the new design"),
        ("coffee with sugar is what I want", "coffee without sugar is what I want"),
        ("das Essen ist gut", "das Essen ist nicht gut"),
        ("我喜欢这部电影", "我不喜欢这部电影"),
    ],
    "quantity": [
        ("5 dead in motorway crash", "15 dead in motorway crash"),
        ("five dead in the motorway crash", "six dead in the motorway crash"),
        ("it costs 1.5 million", "it costs 1.5 billion"),
        ("what caused World War II", "what caused World War III"),
        ("is the iPhone 6s waterproof", "is the iPhone 6 waterproof"),
        ("add ½ cup of flour", "add ¼ cup of flour"),
        ("take the pill once a day", "take the pill twice a day"),
    ],
    "symbol": [
        ("it is -5 degrees outside", "it is 5 degrees outside"),
        ("the ticket costs $50", "the ticket costs €50"),
        ("what if x > y here", "what if x < y here"),
        ("is a == b in this code", "is a != b in this code"),
        ("what is 6/3", "what is 6*3"),
        ("the price rose by 5%", "the price rose by 5"),
        ("just saw the final episode :)", "just saw the final episode :("),
        ("just saw the final episode 😍", "just saw the final episode 😡"),
    ],
    "word order": [
        ("cheap flights from London to Paris", "cheap flights from Paris to London"),
        ("flights from London to Paris", "flights to London from Paris"),
        ("the room was clean, not quiet", "the room was quiet, not clean"),
        ("the match ended 2 to 1", "the match ended 1 to 2"),
        ("dog bites man", "man bites dog"),
        ("Is Python faster than Java?", "Is Java faster than Python?"),
        ("why did you call me", "why did I call you"),
        ("the police attacked the protesters", "the police are attacked by the protesters"),
        ("why does Russia need China", "why does China need Russia"),
        ("they say that a square is a rectangle", "they say that a rectangle is a square"),
        ("how to make chocolate milk", "how to make milk chocolate"),
        ("猫追狗", "狗追猫"),
    ],
    "kind of sentence": [
        ("when did the Roman empire fall", "why did the Roman empire fall"),
        ("The shop is closed on Sundays", "The shop is closed on Sundays?"),
    ],
    "link": [
        (
            "Read the full report at https://a.example/1",
            "Read the full report at https://a.example/2",
        ),
        ("Nice one https://t.co/aB3xQ", "Nice one https://t.co/Zz9yW"),
    ],
    "different words": [
        ("the food is good", "the food is bad"),
        ("the police attacked the protesters", "the protesters attack the police"),
        (TEMPLATE.format("Spain"), TEMPLATE.format("Portugal")),
        (TEMPLATE.format("Austria"), TEMPLATE.format("Australia")),
        (TEMPLATE.format("Niger"), TEMPLATE.format("Nigeria")),
        ("how do I learn C++", "how do I learn C#"),
        ("is it legal to record a call", "is it illegal to record a call"),
        ("the advice was very helpful", "the advice was very helpless"),
        ("how do I turn the alarm on", "how do I turn the alarm off"),
        ("stretch before you go for a run", "stretch after you go for a run"),
        ("he passed the driving test today", "he almost passed the driving test today"),
        ("he won the award for best director", "she won the award for best director"),
        ("what are the rights of an employer", "what are the rights of an employee"),
        ("cheap direct flights to London", "cheap direct flights from London"),
        ("the bridge is closed for repairs", "the bridge will be closed for repairs"),
        ("the heater must be left on", "the heater can be left on"),
        ("what is the best phone for students", "what is the worst phone for students"),
        ("the fire is in the north wing", "the fire is near the north wing"),
        ("ruoka on hyvää tänään", "ruoka ei ole hyvää tänään"),
        ("この映画が好きです", "この映画が好きではありません"),
    ],
}
TOGETHER = [
    ("How can I learn Python?", "how do i learn python"),
    ("What's the best way to lose weight?", "What is the best way to lose weight"),
    ("I don't like Mondays", "I do not like Mondays!"),
    (
        "5 dead in the motorway crash on Monday night",
        "Five dead in the motorway crash on Monday night",
    ),
    (
        "What is the difference between Java and Scala?",
        "What are the differences between Scala and Java?",
    ),
    ("In Germany, how do I open a bank account?", "How do I open a bank account in Germany?"),
    (
        "How do I change the e-mail address of my account?",
        "How do I change the email address of my account?",
    ),
    ("Das Essen ist gut!", "das essen ist gut."),
]


@pytest.mark.parametrize(
    ("reason", "pair"), [(r, pair) for r, pairs in APART.items() for pair in pairs]
)
def test_pairs_that_stay_apart(reason, pair):
    [forward], [backward] = (deduplicate(t, threshold=0.05).held_apart for t in (pair, pair[::-1]))
    assert (forward.guard, forward.confidence, backward.confidence) == (reason, 0, 0)


@pytest.mark.parametrize("pair", TOGETHER)
def test_pairs_that_merge(pair):
    assert deduplicate(pair).kept == deduplicate(pair[::-1]).kept == [0]


def test_paraphrases_are_merged_only_on_request():
    reworded = ("How can I lose weight quickly?", "What is the best way to lose weight rapidly?")
    assert deduplicate(reworded).kept == [0, 1]
    assert deduplicate(reworded, match="paraphrase").kept == [0]


def test_a_second_opinion_merges_paraphrases_but_not_opposites(reranker):
    reworded = ("How can I get better at speaking English?", "How do I improve my spoken English?")
    assert deduplicate(reworded).kept == [0, 1]
    assert deduplicate(reworded, rerank=True, rerank_threshold=0.85).kept == [0]
    assert deduplicate(reworded, rerank=True, rerank_threshold=0.99).kept == [0, 1]
    merged = [
        pair
        for pairs in APART.values()
        for pair in pairs
        if deduplicate(pair, rerank=True).duplicates
    ]
    assert merged == []
