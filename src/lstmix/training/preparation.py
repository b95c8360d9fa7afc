"""The first stage of a run: its corpus, with whatever an encoder brings to it."""

from dataclasses import replace

import torch

from lstmix.config.schema import Config
from lstmix.core.arrays import Floats
from lstmix.core.progress import Monitor, Stage
from lstmix.data import Dataset
from lstmix.nn.hardware import choose_precision
from lstmix.pretrained.encoder import Encoder
from lstmix.teachers.reader import Reader
from lstmix.text.made_up import MadeUp
from lstmix.text.pieces import respelled
from lstmix.text.tokenizer import Tokenizer
from lstmix.text.words import WordTokenizer
from lstmix.training.corpus import Corpus, build_corpus
from lstmix.training.encoder_table import encoder_meanings


def open_reader(config: Config, device: torch.device, monitor: Monitor) -> Reader | None:
    if not (name := config.teacher.encoder):
        return None
    is_bf16 = choose_precision(config.training.precision, device) == "bf16"
    return Reader(Encoder(name, device, monitor, bf16=is_bf16))


def prepare_corpus(
    data: Dataset,
    dev: Dataset | None,
    config: Config,
    reader: Reader | None,
    monitor: Monitor,
    tokenizer: Tokenizer | None = None,
    table: Floats | None = None,
) -> tuple[Corpus, Floats | None]:
    """Also gives the encoder's vector for each token, if the network is to start from those.

    A `table` that is ready stands in for them.
    """
    monitor.progress(Stage.VOCABULARY, None)
    if not (reader and config.vectors.has_encoder):
        return build_corpus(data, dev, config, monitor, tokenizer), None
    pieces = respelled(reader.encoder.pieces, WordTokenizer(None, config.text).split)
    corpus = build_corpus(data, dev, config, monitor, tokenizer, list(pieces))
    meanings = encoder_meanings(reader.encoder, pieces, corpus, monitor) if table is None else table
    if (n_tokens := config.teacher.made_up_tokens) and not corpus.task.has_entities:
        real = [*data.texts, *data.unlabeled]
        made_up = MadeUp.of(real, n_tokens, corpus.tokenizer, meanings, config.training.seed)
        corpus = replace(corpus, made_up=made_up)
    return corpus, meanings
