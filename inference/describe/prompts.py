"""The proposer's prompts. Each prefills the reply, so that the completion is one claim about one text."""

from collections.abc import Sequence

from inference.runtime import Chat, Prompt

SYSTEM = (
    "You say what texts have in common in one very short sentence, such as: "
    "Each text is about gardening. Each text is a recipe. Each text thanks someone."
)
MAX_TEXT_CHARACTERS = 200  # characters of each text

# Words for the groups, for comparing, and vague words.
BANNED_WORDS = (
    "group", "groups", "more", "less", "different", "specific", "particular", "unique", "distinct", "various",
    "variety", "same", "similar", "common", "single", "certain", "topic", "topics", "subject", "theme",
    "text", "texts", "something", "collection", "broad", "category", "significant", "general", "true",
    "either", "keywords", "example",
)  # fmt: skip
STOPS = (".", "\n", ";", ":", "(")


def build_contrast_prompt(
    texts_a: Sequence[str], texts_b: Sequence[str], goal: str = "", verb: str = ""
) -> Chat:
    """Return a prompt with texts of both groups. Retraining uses " {hypothesis}." as its target."""
    request = (
        f"Group B:\n{_format_texts(texts_b)}\n\nGroup A:\n{_format_texts(texts_a)}\n\n{_format_goal(goal)}"
        "What is true of each text in Group A, but not of those in Group B?"
    )
    return Chat(request, SYSTEM, reply_start=f"Each text in Group A {verb}".rstrip())


def build_shared_prompt(
    texts: Sequence[str], keywords: Sequence[str], goal: str = "", verb: str = ""
) -> Chat:
    """Return a prompt with one group's texts. The `keywords` carry the contrast to the other group."""
    request = (
        f"Texts:\n{_format_texts(texts)}\n\nKeywords: {', '.join(keywords)}\n\n{_format_goal(goal)}"
        "What do all these texts have in common? Answer in three to six words."
    )
    return Chat(request, SYSTEM, reply_start=f"Each text {verb}".rstrip())


def build_keyword_prompt(keywords: Sequence[str], goal: str = "", verb: str = "") -> Chat:
    """Return a prompt without texts, whose details make a model name one event instead of the class."""
    request = (
        f"Many texts use words like these: {', '.join(keywords)}\n\n{_format_goal(goal)}"
        "Which section of a library or newspaper would hold them all? Answer in one or two words."
    )
    return Chat(request, "You name subjects.", reply_start=f"Each text {verb}".rstrip())


def build_paper_prompt(texts_a: Sequence[str], texts_b: Sequence[str]) -> str:
    """Return the prompt of Zhong et al. (2022)."""
    groups = _format_texts(texts_a, "Group A:"), _format_texts(texts_b, "Group B:")
    return "\n\n".join([*groups, "Compared to sentences from Group B, each sentence from Group A"])


def get_reply_verb(prompt: Prompt) -> str:
    """Return the words of the hypothesis that `prompt` prefills."""
    start = prompt.reply_start if isinstance(prompt, Chat) else prompt.rpartition("\n")[2]
    return (
        start.removeprefix("Each text").removeprefix(" in Group A") if start.startswith("Each text") else ""
    )


def _format_texts(texts: Sequence[str], prefix: str = "-") -> str:
    return "\n".join(f"{prefix} {' '.join(text.split())[:MAX_TEXT_CHARACTERS]}" for text in texts)


def _format_goal(goal: str) -> str:
    return f"The reader says: {goal.strip()}\n" if goal.strip() else ""
