"""Text as words, and what can be told of a word by looking at it. Stored marks depend on this."""

import re

# A link, path, flag, identifier or compound is one word, and so is never taken for a synonym.
# Markdown's stars and hashes are no words: a word in bold has the same neighbours.
WORD = re.compile(r"[@#$/\\.-]?\w+(?:(?:['\u2019./\\@:=&+#?%~-]|,(?=\d))+\w+)*|\n\s*|[^\s*#]")

_CLOSED_CLASSES = {
    "STOP": ". ! ?",
    "COMMA": ", ;",
    "COLON": ":",
    "BULLET": "- \N{BULLET}",
    "THE": "the",
    "A": "a an",
    "DETERMINER": "this that these those my your his her its our their some any each every no all",
    "WE": "i we you let's we'll you'll",
    "THEY": "he she it they who which there",
    "TO": "to",
    "PREPOSITION": "of in on at by for with from as into about per than over after before between",
    "CONJUNCTION": "and or but so if when while because since",
    "BE": "is are was were be been being am",
    "HAVE": "has have had",
    "MODAL": "can could will would should may might must do does did",
    "ADVERB": "not also then now first next just still very more most too often always never",
    "NUMBER": "one two three four five six seven eight nine ten twelve twenty hundred half",
}
_CLASS_OF = {word: name for name, words in _CLOSED_CLASSES.items() for word in words.split()}
CLASSES = frozenset({*_CLOSED_CLASSES, "BREAK", "MONEY", "SIGN", "NAME", "PLURAL", "WORD"})
BREAK = "\n"  # also stands for either end of the text

_VOWEL_SOUND = re.compile(
    r"(?!uni(?![mn])|u[bkrst][aeiou]|eu|once|one\b)[aeiou]|hour|hono|hones|heir"
)


def folded(word: str) -> str:
    return word.lower().replace("\u2019", "'")


def word_class(word: str) -> str:
    """A rough part of speech, from the word alone."""
    if known := _CLASS_OF.get(folded(word)):
        return known
    if word.isspace():
        return "BREAK"
    if word[0] == "$" and word[1:2].isdigit():
        return "MONEY"
    if word[0].isdigit():
        return "NUMBER"
    if not word[0].isalpha():
        return "SIGN"
    if word.endswith("ly"):
        return "ADVERB"
    if word[0].isupper():
        return "NAME"
    return "PLURAL" if word.endswith("s") else "WORD"


def article_for(word: str) -> str:
    return "an" if _VOWEL_SOUND.match(word.lower()) else "a"
