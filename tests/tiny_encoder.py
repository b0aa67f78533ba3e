"""A real Longformer from a small config, with a tokenizer of the toy writers' words."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import LongformerConfig, LongformerModel, PreTrainedTokenizerFast
from writers import SLOTS


def save_tiny_longformer(folder):
    words = Tokenizer(models.WordLevel(unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    trainer = trainers.WordLevelTrainer(special_tokens=["<s>", "<pad>", "<unk>"])
    words.train_from_iterator([slot.replace("|", " ") for slot in SLOTS.values()], trainer)
    words.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>").save_pretrained(folder)
    config = LongformerConfig(
        vocab_size=words.get_vocab_size(),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=1,
        attention_window=8,
        max_position_embeddings=130,
        initializer_range=0.2,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        LongformerModel(config).save_pretrained(folder)
    return str(folder)
