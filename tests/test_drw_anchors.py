"""DRW finds the same words in a text and in its token ids, whatever the tokenizer."""

from collections import Counter
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from tokenizers.trainers import BpeTrainer
from transformers import ByT5Tokenizer, PreTrainedTokenizerFast

from cotsrf_hub.methods.drw.anchors import TokenReader, split_words

SPECIAL = {"pad_token": "<pad>", "unk_token": "<unk>", "cls_token": "<s>", "sep_token": "</s>"}


def wrapped(tokenizer):
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 3), ("<s>", 2))
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL)


def word_pieces(texts, size, lowercase):
    """Every character, then the commonest words. The library's trainer does not repeat itself."""
    normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    splitter = pre_tokenizers.BertPreTokenizer()
    words = Counter(
        word
        for text in texts
        for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))
    )
    letters = sorted(set("".join(words)))
    tokens = [*SPECIAL.values(), *letters, *(f"##{letter}" for letter in letters)]
    tokens = list(dict.fromkeys(tokens + [word for word, _ in words.most_common()]))[:size]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="<unk>"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.decoder = decoders.WordPiece()
    return wrapped(tokenizer)


def merges(texts, size, splitter, decoder, alphabet=()):
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer, tokenizer.decoder = splitter, decoder
    trainer = BpeTrainer(
        vocab_size=size,
        special_tokens=list(SPECIAL.values()),
        initial_alphabet=list(alphabet),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return wrapped(tokenizer)


TOKENIZERS = {
    "uncased": partial(word_pieces, lowercase=True),
    "cased": partial(word_pieces, lowercase=False),
    "bytes": partial(
        merges,
        splitter=pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoder=decoders.ByteLevel(),
        alphabet=pre_tokenizers.ByteLevel.alphabet(),
    ),
    "metaspace": partial(merges, splitter=pre_tokenizers.Metaspace(), decoder=decoders.Metaspace()),
}
FRAGMENTS = [
    *["The", "film", "don't", "Éclair", "e\u0301", "STRASSE", "ß", "naïve", "co-op", "3.5", "a_b"],
    *[
        "電影",
        "영화",
        "Фильм",
        "\ufb01n",
        "½",
        "\u200b",
        "\u00ad",
        "🙂",
        "!",
        ",",
        "\n",
        " ",
        " ",
        "  ",
    ],
]


def anchors(words):
    return [word.anchor for word in words]


def test_the_anchors_that_stored_marks_rely_on():
    text = "  Don't  RE-use the Cafe\u0301's \ufb01lm_2, Stra\u00dfe 電影!"
    words = split_words(text)
    assert " ".join(anchors(words)) == "don t re use the cafe s film 2 strasse 電 影"
    assert [text[word.start : word.end] for word in words[2:4]] == ["RE", "use"]


@pytest.mark.parametrize("by_token", [False, True])
@pytest.mark.parametrize("kind", TOKENIZERS)
def test_ids_give_the_words_of_the_text_on_either_side_of_padding(kind, by_token):
    tokenizer = TOKENIZERS[kind](FRAGMENTS, 300)
    reader = TokenReader(tokenizer, by_token)

    @settings(max_examples=40, deadline=None, derandomize=True, database=None)
    @given(st.lists(st.sampled_from(FRAGMENTS)).map("".join), st.sampled_from(["left", "right"]))
    def check(text, side):
        encoded = tokenizer(
            text,
            padding="max_length",
            max_length=40,
            padding_side=side,
            return_offsets_mapping=True,
        )
        found, written = reader.words(encoded.input_ids), split_words(text)
        assert anchors(found) == anchors(written)
        for tokens, characters in zip(found, written, strict=True) if by_token else ():
            assert characters.start in range(*encoded.offset_mapping[tokens.start])

    check()


def test_a_pairs_texts_stay_apart_and_masked_tokens_are_not_read():
    tokenizer = TOKENIZERS["bytes"](["one two"], 300)
    ids, reader = tokenizer("one", "two").input_ids, TokenReader(tokenizer, False)
    assert anchors(reader.words(ids)) == ["one", "two"]
    assert anchors(reader.words(ids, [0, 0] + [1] * (len(ids) - 2))) == ["two"]


def test_a_tokenizer_written_in_python_will_do_for_sequences():
    tokenizer = ByT5Tokenizer()
    words = TokenReader(tokenizer, False).words(tokenizer("Un CAFÉ noir").input_ids)
    assert anchors(words) == ["un", "cafe", "noir"]
