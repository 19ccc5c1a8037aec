"""The wording of a hypothesis: one claim about one text, such as "is about sports"."""

import re

import lemminflect

from inference.text import get_lemma

# Function words and the verbs that introduce a claim. They do not reveal a sample's label.
FRAME_WORDS = frozenset(
    """a about against an and any are as at be by can contains describes discusses does expresses for from
    gives has have her his how in includes into is it its makes many mentions more much no not of on one or
    other over refers says several shows some someone something sounds talks text than that the their them
    they this to too uses very was what when which who with without written""".split()  # noqa: SIM905
)
# Quotations, names and "the word x", which a sample must contain.
REQUIRED_LITERAL = re.compile(
    r"[\"“].*?[\"”]|(?<!\w)['‘].*?['’](?!\w)|\bthe (words?|phrase) .*|(?<= )[A-Z]\w*"
)
LINKING_VERBS = {"is", "sounds", "seems", "feels"}


def normalize_wording(hypothesis: str) -> str:
    """Normalize whitespace, the final period and the initial capital: " Is  rude." gives "is rude"."""
    text = " ".join(hypothesis.split())
    text = re.sub(r"(?<![.\s])(?<!\.[A-Z])\.{1,2}$", "", text)
    first_word = text.partition(" ")[0]
    return text[0].lower() + text[1:] if len(first_word) > 1 and first_word.istitle() else text


def remove_comparatives(hypothesis: str) -> str:
    """Return a claim about one text: "is more formal than the others" gives "is formal"."""
    # Quoted words and thresholds ("more than 20 words") compare nothing.
    if re.search(r"[\"“]|\b(other|rather) than\b|\bthan (\d|one|two|three|four|five|ten|once)", hypothesis):
        return hypothesis
    text = re.sub(r",? (than|compared (to|with)) .*$", "", hypothesis)
    text = re.sub(r"^is more likely to (\w+)", lambda match: _to_third_person(match[1]), text)
    text = re.sub(r"^is less likely to be\b", "is not", text)
    text = re.sub(r"^is less likely to\b", "does not", text)
    text = re.sub(r"^(is|sounds|seems|feels) less\b", "is not", text)
    text = re.sub(r"\b(much |far )?more (often|frequently)\b|(?<!\bor )\b(much |far )?more\b", "", text)
    text = re.sub(r"\bfewer\b", "few", re.sub(r"\bless\b", "little", text))
    words = text.split()
    positive_words = [
        _to_positive_degree(word, previous_word)
        for previous_word, word in zip(["", *words], words, strict=False)
    ]
    return " ".join(positive_words) or hypothesis


def suggest_forbidden_words(hypothesis: str) -> list[str]:
    """Return the lemmas of `hypothesis` with which a sample could state the claim without showing it."""
    words = re.findall(r"[^\W\d_]{3,}(?:-[^\W\d_]+)*", REQUIRED_LITERAL.sub(" ", hypothesis).lower())
    return list(
        dict.fromkeys(
            get_lemma(word, ("NOUN", "VERB")) for word in words if word not in FRAME_WORDS and len(word) <= 30
        )
    )


def infer_category(hypothesis: str) -> str:
    """Return the category that selects the few-shot examples. A wrong one only makes them less relevant."""
    for category, pattern in (
        ("topic", r"^(is|talks) about|^(discusses|concerns|relates|is related|deals)"),
        ("grammar", r"tense|voice|clause|verb|noun|adjective|(first|second|third) person|negation|grammar"),
        ("surface", r"^(contains|includes|mentions|names|has|starts|begins|ends)\b"),
        ("stance", r"opinion|^(supports|opposes|prefers|critici|praises|defends|loves|hates|likes|argues)"),
        ("emotion", r"^(expresses|feels|shows)\b"),
        ("style", r"^(is|uses|sounds)\b"),
    ):
        if re.search(pattern, hypothesis):
            return category
    return "intent"


def _to_third_person(verb: str) -> str:
    return str(lemminflect.getInflection(verb, "VBZ")[0])


def _to_positive_degree(word: str, previous_word: str) -> str:
    if not word.endswith("er") and word != "worse":
        return word
    lemmas = lemminflect.getAllLemmas(word)
    # "A stranger" and "the cleaner" are nouns, unless they follow a linking verb.
    if "ADJ" in lemmas and ("NOUN" not in lemmas or previous_word in LINKING_VERBS):
        return str(lemmas["ADJ"][0])
    return word
