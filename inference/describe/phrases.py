"""Extracts short, complete predicates from a language model's completions."""

import regex

from inference.text import tokenize_words

MAX_WORD_COUNT = 10
MAX_TRUNCATED_WORD_COUNT = 6

# Positions at which a phrase can be truncated and stay grammatical.
_SUBORDINATE_CLAUSE = regex.compile(
    r"\s+(?:such as|like|including|which|because|but|while|as well as|rather than|-|–)\s.*"
)
_MODIFIER_BOUNDARY = regex.compile(
    r",|\s(?:that|who|where|in|on|at|with|from|by|during|for|to|of|about|regarding|related|involving"
    r"|or|and)\s"
)
# Endings that usually need a complement, so that a phrase is never truncated after one.
_INCOMPLETE_ENDING = regex.compile(
    r"(?:ed|ing|ive|ous|ful|al|ly|\ban? \w+ic|\bboth \w+|\bthe \w+(?: (?:or|and) \w+)?"
    r"|\b(?:(?:or|and) an?|from|between) [\w ]+"
    r"|\b(?:made|due|given|taken|sense|lack|need|number|use|list|mix|piece|aspect|reference|response))$"
)
_FIRST_OF_ADJECTIVES = regex.compile(r"\ban? [\w-]+,$")
_FILLER = regex.compile(
    r"(?<=\s)(?:(?:the|an?) "
    r"(?:concept|process|act|idea|issue|field|world|category|aspect|form|type|kind|sense|feeling|use) "
    r"of |(?:the )?(?:broad|general|overall) |an? (?:situation|scenario|event) (?:involving|related to) )"
)
_RELATED = regex.compile(
    r"(?:an? )?(\w+)-related (?:issue|matter|subject|situation|event|content|information)s?$"
)
# A text is a review, and is not about one.
_KIND_OF_TEXT = regex.compile(
    r"^(?:is about|describes|discusses|contains) "
    r"(?=\w+ news$|an? (?:[\w-]+ ){0,3}"
    r"(?:review|article|report|question|advertisement|summary|headline|opinion)$)"
    r"|^expresses (?=(?:[\w-]+ ){1,3}(?:news|review|article|report|update|definition)$)"
)
_ABOUT_FORM = regex.compile(r"(?:is written|uses|contains|has|repeats|begins|ends|refers|speaks)\b")
# A phrase that ends in one of these is incomplete.
_FUNCTION_WORDS = frozenset(
    tokenize_words(
        "a an the and or of to in on at for with from by about as that which who whose is are was were be "
        "has have its their his her your my our this these those very some any no not into than between "
        "towards toward against following it them one how what"
    )
)
_GENERIC_WORDS = _FUNCTION_WORDS | frozenset(
    tokenize_words(
        "contains mentions describes discusses expresses uses includes refers relates related written "
        "sounds seems asks tries talks provides word words phrase phrases sentence sentences statement "
        "information example examples category categories keyword keywords favor thing things content "
        "message language tone idea aspect own someone gives features involves references"
    )
)


def extract_predicates(completion: str, finished: bool) -> list[str]:
    """Return the longest and the shortest well-formed prefix of `completion`.

    `finished` is false if it reached the token limit; its full text is then left out.
    """
    text = " ".join(completion.split())
    text = regex.sub(r"""(?<=^(?:is about|is|mentions|describes) )["“]([^"”]*)["”]?""", r"\1", text)
    full_phrase = _SUBORDINATE_CLAUSE.sub("", text)
    finished = finished or full_phrase != text
    full_phrase = _FILLER.sub("", regex.sub(r"^sounds (?=about|related)", "is ", full_phrase))
    full_phrase = regex.sub(r" or (?:situation|event|issue)s?\b", "", _RELATED.sub(r"\1", full_phrase))
    prefixes = [
        full_phrase[: prefix.start()]
        for prefix in _MODIFIER_BOUNDARY.finditer(full_phrase)
        if not _INCOMPLETE_ENDING.search(full_phrase[: prefix.start()])
        and not _FIRST_OF_ADJECTIVES.search(full_phrase[: prefix.end()])
    ]
    if not finished:
        # Only the beginning of a completion that reached the token limit is reliable.
        prefixes = [prefix for prefix in prefixes if len(tokenize_words(prefix)) <= MAX_TRUNCATED_WORD_COUNT]
    predicates = [
        _KIND_OF_TEXT.sub("is ", phrase)
        for phrase in prefixes + [full_phrase] * finished
        if _is_well_formed(phrase)
    ]
    return list(dict.fromkeys(predicates[-1:] + predicates[:1]))


def is_about_form(hypothesis: str) -> bool:
    """Whether `hypothesis` concerns wording, which the verifier cannot judge reliably."""
    return _ABOUT_FORM.match(hypothesis) is not None


def _is_well_formed(phrase: str) -> bool:
    tokens = tokenize_words(phrase)
    return (
        2 <= len(tokens) <= MAX_WORD_COUNT
        and regex.fullmatch(r"[a-z]+s", tokens[0]) is not None  # a verb, as in "is" or "asks"
        and not regex.search(r" \p{Lu}$", phrase)  # truncated at the full stop of an abbreviation
        and tokens[1] not in ("and", "or")
        and (tokens[-1] not in _FUNCTION_WORDS or phrase.endswith('"'))
        and not _GENERIC_WORDS.issuperset(tokens[1:])
        and phrase.count('"') % 2 == 0
        and regex.search(r"[^\w\s\"'’#@&/$%-]", phrase) is None
    )
