"""CATER: which of two synonyms is written depends, by a secret rule, on the context."""
