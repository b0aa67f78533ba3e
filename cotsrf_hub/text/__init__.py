"""From a reply's text to the tokens and n-grams that are scored."""
