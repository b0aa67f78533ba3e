"""Strangers' text on its way to a terminal, which obeys control characters."""


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
