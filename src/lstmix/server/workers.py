"""The threads that run the model. A second opinion takes a hundred times as long, so it has its own queue."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

from starlette.requests import ClientDisconnect, Request

from lstmix.core.cores import n_threads
from lstmix.model.classifier import Classifier, Ensemble, Model
from lstmix.model.second_opinion import SecondOpinion, VectorCache

_Answer = TypeVar("_Answer")
# In characters times the square of the LSTM's width. This is about a millisecond of the small model.
_BRIEF_WORK = 2_000 * 64**2
# Even an empty text costs as much as this many characters.
_TEXT_OVERHEAD = 50


class Workers:
    """Each of the two queues has up to `limit` threads."""

    def __init__(self, model: Classifier, limit: int) -> None:
        self._model = model
        self._quick_model = _without_encoder(model)
        n_workers = min(n_threads(), limit) if model.runs_in_parallel else 1
        self._quick = ThreadPoolExecutor(n_workers)
        self._slow = ThreadPoolExecutor(n_workers)
        networks = [member.record.settings.network for member in model.models]
        work = sum(network.n_layers * network.hidden_width**2 for network in networks)
        self._brief_characters = _BRIEF_WORK // work if model.runs_in_parallel else 0

    def is_brief(self, texts: Sequence[str]) -> bool:
        """Whether the small model would score them sooner than they could be handed to a thread and back."""
        return sum(len(text) + _TEXT_OVERHEAD for text in texts) < self._brief_characters

    async def answer(
        self, job: Callable[[Classifier], _Answer], http: Request, *, is_brief: bool = False
    ) -> _Answer:
        """A job that turns out to need the encoder starts again. Beside the encoder, that costs little."""
        try:
            if is_brief:
                return job(self._quick_model)
            return await _unless_client_leaves(self._quick.submit(job, self._quick_model), http)
        except _EncoderNeededError:
            return await _unless_client_leaves(self._slow.submit(job, self._model), http)


class _EncoderNeededError(Exception):
    pass


class _Withheld(SecondOpinion):
    def logits(self, texts: Sequence[str], cache: VectorCache | None = None) -> NoReturn:
        raise _EncoderNeededError


def _without_encoder(model: Classifier) -> Classifier:
    """It gives the very answers of `model`, or raises `_EncoderNeededError`."""

    def withheld(member: Model) -> Model:
        second = member.second_opinion
        return replace(member, second_opinion=_Withheld(second.encoder, second.head)) if second else member

    members = [withheld(member) for member in model.models]
    return replace(model, members=members) if isinstance(model, Ensemble) else members[0]


async def _unless_client_leaves(work: Future[_Answer], http: Request) -> _Answer:
    """Work that nobody waits for any more is taken off the queue."""
    answer = asyncio.wrap_future(work)
    # The body has been read, so the only message left is that the client has gone.
    leaving: asyncio.Future[Any] = asyncio.ensure_future(http.receive())
    try:
        await asyncio.wait([answer, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise ClientDisconnect
        return answer.result()
    finally:
        answer.cancel()
        leaving.cancel()
