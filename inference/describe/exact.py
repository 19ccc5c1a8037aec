"""Parses hypotheses that code can check into rules. These never go to the verifier."""

import operator
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import regex

from inference.text import NEGATION_WORDS, split_sentences, strip_subject, tokenize_words

type Rule = Callable[[str], bool]

MAX_TOKEN_CHARACTERS = 500


@dataclass(frozen=True)
class Feature:
    """A surface feature of a text, such as a link."""

    name: str
    spellings: str  # a pattern for the ways in which people and models name it
    pattern: str


_DATE = r"\d{4}-\d\d-\d\d|\d\d[.-]\d\d[.-]\d{4}|(?:19|20)\d\d[ -](?:19|20)\d\d"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|(?:octo|novem|decem)ber|oct|nov|dec)\.?"
)
_FOUR_DIGITS = r"(?<![\w.,#\p{Sc}])(?:1[5-9]|20)\d\d"
# What follows a quantity: a unit, a currency or a factor, or any plural noun if the number is round.
_COUNTED = (
    r"(?:(?: to | and |[-–])\d+)?(?:[.,]\d| ?[%+×\p{Sc}]| ?x ?\d"
    r"| (?:dollar|euro|pound|yen|usd|eur|gbp|mile|met(?:er|re)|foot|feet|word|pixel|px|watt|calorie|unit"
    r"|[kcm]?m|[km]?g|[kmgt]b|[km]?hz|ml|mah|rpm|ft|lb|k?w)s?\b"
    r"|(?<=[05]0) (?:(?!(?:was|is|has|as|his|its|this|thus)\b)\w{2,}[^\Wsu]s|people|men|women|children)\b)"
)
# Four digits are a year only where the words or signs around them say so.
_YEAR = (
    rf"(?i)(?<=\b(?:since|until|till|during|year|circa|early|late|mid|spring|summer|autumn|fall|winter"
    rf"|born|died|copyright|{_MONTH}(?: \d\d?(?:st|nd|rd|th)?)?),?[ -]|© ?){_FOUR_DIGITS}\b"
    rf"|(?<=\b(?:in|by|before|after|from|the|(?:act|class|end|start|beginning|as) of) )"
    rf"{_FOUR_DIGITS}\b(?!{_COUNTED})"
    rf"|{_FOUR_DIGITS}(?:['’]?s\b| (?:ad|bc|bce|ce|was)\b|[-/]\d\d?[-/]\d\d?\b"
    rf"|[-–](?:1[5-9]|20)\d\d\b(?!{_COUNTED}))"
    rf"|(?<=\(){_FOUR_DIGITS}\)|\b\d\d?[./-]\d\d?[./-](?:19|20)\d\d\b"
)
_IDENTIFIER = (
    r"\b(?:order|invoice|ref|reference|account|id|tracking|ticket|serial|code|card|isbn|case|transaction)"
)
# A run of digits is a phone number only with a dialling prefix, the usual grouping, or a word for calling.
_PHONE = (
    rf"(?i)(?<![\d.]|\d[ ,]|{_IDENTIFIER}(?: (?:number|no\.?))?(?: is)?[ :#]{{0,3}})(?!{_DATE})"
    r"(?:(?:\+|\(?00?(?=[1-9]))(?:\d[ ()-]{0,2}){7,13}\d|\(?\b\d{3}(?:\) ?|[ .-])\d{3}[ .-]\d{4}"
    r"|(?<=\b(?:call|(?:tele)?phone|tel|dial|ring|fax|mobile|cell|whatsapp)"
    r"(?:[ .:]{1,3}(?:me|us|on|at|number|no|is|now)){0,3}[ .:]{1,3})"
    r"(?:\d[ ()-]{0,2}){6,13}\d)(?!\d)"
)
_NEGATIONS = "|".join(sorted(NEGATION_WORDS))
_DOMAIN = r"\b[a-z0-9][\w-]{0,62}\.(?:com|org|net|edu|gov|io|info|biz|co\.uk)\b"
# The verifier takes any run of digits and abbreviations for code.
_CODE = (
    r"(?m)```|\w\(\)|\b[a-z_]\w{0,40}\((?!e?s\))[^()\n]{0,80}\)(?:;|:$| ?\{)|\w\.\w{1,40}\([\w'\"]"
    r"|\b[a-z]\w{0,40} [=!+]= \w"
    r"|^\s{0,40}(?:#include <|import [\w.]{1,80};?$|from [\w.]{1,80} import )|\bSELECT\b.{1,200}\bFROM [a-z]"
)
FEATURES = (
    Feature(
        "a link",
        r"(?:web |hyper)?link|url|web(?:site)? (?:address|link|url)",
        rf"(?i)https?://|\bwww\.|(?<![@\w.-]){_DOMAIN}",
    ),
    Feature("an email address", r"e-?mail address(?:es)?", r"\w@[\w-]{1,63}\.\w"),
    Feature("a phone number", r"(?:tele)?phone number", _PHONE),
    Feature("a digit", r"digit|numeral|number|numbers? (?:written )?in digits", r"\d"),
    Feature("a year", r"year", _YEAR),
    Feature(
        "a day of the week", r"days? of the week", r"(?i)\b(?:mon|tues|wednes|thurs|fri|satur|sun)days?\b"
    ),
    Feature("a currency sign", r"currency (?:sign|symbol)", r"\p{Sc}"),
    Feature("a percentage", r"percentage", r"(?i)\d ?(?:%|per ?cent)"),
    Feature("a question mark", r"question mark", r"[?？؟]"),
    Feature("an exclamation mark", r"exclamation (?:mark|point)", r"[!！]"),
    Feature("an ellipsis", r"ellips[ie]s", r"\.\.\.|…"),
    Feature("quotation marks", r"quotation mark", r'["“”„«»「」]'),
    Feature("parentheses", r"(?:remark in )?(?:parenthes[ie]s|bracket)", r"[(（\[]"),
    Feature("a comma", r"comma", r"[,，、]"),
    Feature("a colon", r"colon", r"[:：](?!//)"),
    Feature("a semicolon", r"semi-?colon", r"[;；]"),
    Feature("a dash", r"(?:em )?dash(?:es)?", r"[–—]|--|\S[ \t]-\s"),
    Feature("a line break", r"line break", r"\S[ \t]*[\r\n]\s*\S"),
    Feature(
        "a bullet list", r"bullet(?:ed)?[- ](?:list|point)", r"(?ms)\A(?=(?>.*?^[ \t]*[-*+•◦▪‣][ \t]+\S){2})"
    ),
    Feature(
        "a numbered list",
        r"(?:numbered|ordered) list",
        r"(?ms)\A(?=(?>.*?^[ \t*]*1[.)][ \t*]+\S).*?^[ \t*]*2[.)][ \t*]+\S)",
    ),
    Feature(
        "a heading",
        r"(?:markdown )?(?:heading|header)",
        r"(?mi)```[\s\S]*?```(*SKIP)(*FAIL)|^#{1,6}[ \t]+\S|^={2,6} .{1,200} ={2,6}$|<h[1-6]>",
    ),
    Feature(
        "bold text",
        r"bold(?: text| type| formatting| word)?|text in bold",
        r"(?i)(?<![\w*])\*\*[^\s*](?:[^\n*]{0,300}[^\s*])?\*\*|<(?:b|strong)>",
    ),
    Feature("a code block", r"(?:fenced )?code block", r"(?mi)^[ \t]*(?:```|~~~)|<pre\b"),
    Feature("a Markdown table", r"markdown table", r"(?mi)^[ \t]*\|?(?: ?:?-{3,}:? ?\|){2,}|<table\b"),
    Feature("an HTML tag", r"html(?: tag| markup)?", r"(?i)</?[a-z][a-z0-9]*(?:\s[^<>]{0,200})?/?>"),
    Feature("computer code", r"(?:computer|source|program(?:ming)?) code|code snippet", _CODE),
    Feature("a hashtag", r"hashtag", r"(?<![\w&])#\p{L}"),
    Feature("an @mention", r"@[- ]?mention", r"(?<!\w)@\w"),
    Feature("an emoji", r"emoji", r"\p{Emoji_Presentation}|\p{Extended_Pictographic}\uFE0F|[☺☹❤♥]"),
    Feature("an emoticon", r"emoticon|smiley", r"(?<!\d)[:;]-?[)(DPp](?!\w)|<3\b"),
    Feature("a capital letter", r"(?:capital|upper-?case) letter", r"\p{Lu}"),
    Feature(
        "a word in capitals",
        r"words? (?:written )?in (?:all[- ])?(?:cap(?:ital)?s|capital letters)",
        r"\b\p{Lu}{3,}\b",
    ),
    Feature("a negation", r"negation(?: word)?", rf"(?i)\b(?:{_NEGATIONS})\b|n['’]t\b"),
    Feature(
        "a first-person pronoun",
        r"first[- ]person pronoun",
        r"\b(?:(?i:i(?!\.e)|me|my|myself|we|our|ours|ourselves)|[Uu]s)\b",
    ),
    Feature(
        "a second-person pronoun",
        r"second[- ]person pronoun",
        r"(?i)\b(?:you|your|yours|yourself|yourselves)\b",
    ),
    Feature(
        "a third-person pronoun",
        r"third[- ]person pronoun",
        r"(?i)\b(?:he|him|his|she|her|hers|they|them|their|theirs)\b",
    ),
)

_CONTAINS = r"(?:contain|include|use|mention)s?|has|have"
_QUOTED = r"""["“][^"“”]+["”]|['‘].+?['’](?!\w)"""
_TERM = r"(?:the (?:word|phrase|term|hashtag|character|symbol)s? )"
_TERMS = rf"(?:{_TERM}?(?P<term>{_QUOTED})(?:,? (?:or )?(?P<term>{_QUOTED}))*|{_TERM}(?P<term>\S+))"
_COMPARISONS = {
    "more than": operator.gt,
    "longer than": operator.gt,
    "over": operator.gt,
    "at least": operator.ge,
    "fewer than": operator.lt,
    "less than": operator.lt,
    "shorter than": operator.lt,
    "under": operator.lt,
    "at most": operator.le,
    "exactly": operator.eq,
}
_UNITS: dict[str, Callable[[str], int]] = {
    "word": lambda text: len(tokenize_words(text)),
    "character": len,
    "sentence": lambda text: len(split_sentences(text)),
}
_NUMBERS = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905
_PARAPHRASES = {
    "is very short": "has at most 5 words",
    "is short": "has at most 12 words",
    "is long": "has more than 50 words",
    "consists of several sentences": "has more than 1 sentence",
    "trails off with an ellipsis": "ends with an ellipsis",
}
_CASES: dict[str, Rule] = {
    r"(?:all[- ])?lower[- ]?case(?: letters)?": str.islower,
    r"(?:all[- ])?(?:upper[- ]?case|caps|capitals|capital letters)": str.isupper,
}


def parse_rule(hypothesis: str) -> Rule | None:
    """Return the predicate that decides `hypothesis` exactly, or None if it needs the verifier."""
    claim = " ".join(strip_subject(hypothesis).lower().split()).removesuffix(".")
    return (
        _parse_clause(claim) or _parse_conjunction(claim, "and", all) or _parse_conjunction(claim, "or", any)
    )


def is_phrase_rule(hypothesis: str) -> bool:
    """Whether an exact hypothesis asks for given words, as opposed to a surface feature or a length."""
    return _parse_term_rule(hypothesis.lower()) is not None


def remove_features(text: str, hypotheses: Collection[str]) -> str:
    """Return `text` without the tokens that hold a feature that one of `hypotheses` asks for."""
    for feature in FEATURES:
        if f"contains {feature.name}" in hypotheses:
            for match in reversed(list(regex.finditer(feature.pattern, text))):
                end = match.end()
                # The pattern of a link or an address matches only part of it.
                if text[match.start() : end].strip("!?,;:…. "):
                    end += len(regex.split(r"\s", text[end : end + MAX_TOKEN_CHARACTERS], maxsplit=1)[0])
                text = text[: match.start()] + " " + text[end:]
    return text


def _parse_clause(claim: str) -> Rule | None:
    if negation := regex.fullmatch(rf"(?:does not|doesn't|(?:{_CONTAINS}) no|lacks) (.+)", claim):
        rule = _parse_affirmative_clause(negation[1]) or _parse_affirmative_clause(f"contains {negation[1]}")
        return None if rule is None else lambda text: not rule(text)
    return _parse_affirmative_clause(claim)


def _parse_conjunction(claim: str, conjunction: str, join: Callable[[Iterable[bool]], bool]) -> Rule | None:
    """Parse clauses joined by `conjunction`. A later clause may omit the verb of the first."""
    parts = regex.split(rf'"[^"]*"(*SKIP)(*FAIL)|,? {conjunction} |, ', claim)
    verb = regex.match(rf"(?:{_CONTAINS})(?! no )(?= )", claim)
    rules = [
        _parse_clause(part) or (_parse_affirmative_clause(f"{verb[0]} {part}") if verb else None)
        for part in parts
    ]
    if f" {conjunction} " not in claim or not all(rules):
        return None
    return lambda text: join(rule(text) for rule in rules if rule)


def _parse_affirmative_clause(claim: str) -> Rule | None:
    claim = _PARAPHRASES.get(claim, claim)
    return (
        _parse_feature_rule(claim)
        or _parse_term_rule(claim)
        or _parse_length_rule(claim)
        or _parse_case_rule(claim)
    )


def _parse_feature_rule(claim: str) -> Rule | None:
    if not (match := regex.fullmatch(rf"(?:{_CONTAINS}|(?P<end>ends? (?:with|in))) (?P<what>.+)", claim)):
        return None
    if regex.match(r"mentions? .*(?<!phone )numbers?\b", claim):  # "two cats" mentions one without a digit
        return None
    names = regex.split(r"(?<!one) or ", match["what"])
    quantifier = "(?:an? |any |some |at least one |one or more )?"
    patterns = [
        regex.compile(feature.pattern)
        for name in names
        for feature in FEATURES
        if regex.fullmatch(rf"{quantifier}(?:{feature.spellings})s?", name)
    ]
    if len(patterns) != len(names):
        return None

    def has_feature(text: str) -> bool:
        # A text ends with a feature if its last word, or the signs after that, hold it.
        searched = "".join(text.split()[-1:]) if match["end"] else text
        return any(pattern.search(searched) for pattern in patterns)

    return has_feature


def _parse_term_rule(claim: str) -> Rule | None:
    verbs = rf"(?:{_CONTAINS}|(?P<start>(?:start|begin)s? with)|(?P<end>ends? (?:with|in)))"
    if not (match := regex.fullmatch(rf"{verbs} {_TERMS}", claim)):
        return None
    terms = [regex.sub(r"""^["“'‘](.+)["”'’]$""", r"\1", term) for term in match.captures("term")]

    # Plain words match as whole words; a term with signs in it, such as "#tag" or "c++", as it is typed.
    plain_terms = {term for term in terms if regex.fullmatch(r"[\w'’ -]+", term) and tokenize_words(term)}

    def has_term(text: str, term: str) -> bool:
        if term in plain_terms:
            text, term = (f" {' '.join(tokenize_words(value))} " for value in (text, term))
        else:
            text = text.lower().strip()
        return (
            text.startswith(term) if match["start"] else text.endswith(term) if match["end"] else term in text
        )

    return lambda text: any(has_term(text, term) for term in terms)


def _parse_length_rule(claim: str) -> Rule | None:
    number = rf"\d{{1,9}}|{'|'.join(_NUMBERS)}"
    match = regex.fullmatch(
        rf"(?:{_CONTAINS}|is) ({'|'.join(_COMPARISONS)}) ({number}) ({'|'.join(_UNITS)})s?(?: long)?", claim
    )
    if not match:
        return None
    limit = _NUMBERS.index(match[2]) if match[2] in _NUMBERS else int(match[2])
    return lambda text: bool(_COMPARISONS[match[1]](_UNITS[match[3]](text), limit))


def _parse_case_rule(claim: str) -> Rule | None:
    for spellings, rule in _CASES.items():
        if regex.fullmatch(rf"is (?:written )?(?:entirely |all |only )?(?:in )?{spellings}", claim):
            return rule
    return None
