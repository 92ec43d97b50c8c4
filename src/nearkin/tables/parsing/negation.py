"""Which of two labels denies the other. No values can show this, so it rests on the words."""

import re

# "No" and "not", as the languages that label most tables write them.
_DENIALS = {
    *("no", "not", "non", "none", "never", "without", "false", "negative", "neg", "absent", "absence"),
    *("nein", "nicht", "kein", "keine", "ohne", "falsch", "pas", "sans", "faux", "sin", "falso", "não"),
    *("nee", "niet", "geen", "onwaar", "nej", "nei", "nie", "нет", "не", "否", "いいえ"),
}
_PREFIXES = {"no", "not", "non", "un", "in", "im", "il", "ir", "dis", "nicht", "非", "不", "未", "无"}
_SUFFIXES = {"free", "less", "0"}
_SHORT_PAIRS = {("n", "y"), ("n", "j"), ("n", "p"), ("f", "t"), ("off", "on"), ("0", "1"), ("-1", "1")}


def denies(label: str, other: str) -> bool:
    """Whether `label` says that `other` is not so.

    >>> denies("not fraud", "fraud"), denies("ER-", "ER+"), denies("bad", "good")
    (True, True, False)
    """
    if (label.lower().removesuffix(".0"), other.lower().removesuffix(".0").lstrip("+")) in _SHORT_PAIRS:
        return True
    if "+" in other and label.replace("\N{MINUS SIGN}", "-") == other.replace("+", "-"):
        return True
    words, other_words = _words(label), _words(other)
    joined, stem = "".join(words), "".join(other_words)
    if joined in {prefix + stem for prefix in _PREFIXES} | {stem + suffix for suffix in _SUFFIXES}:
        return not stem.isdecimal()
    own, others = (sum(word in _DENIALS for word in each) for each in (words, other_words))
    return (label == "0" and not stem.isdecimal()) or own > others


def _words(label: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)
    return re.findall(r"[^\W_]+", re.sub(r"(?i)n['\u2019]t\b|^[!~¬]", " not ", spaced).lower())
