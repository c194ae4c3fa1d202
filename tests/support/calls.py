"""Making model calls from a test."""

import asyncio

from evalnb.models.background import run_blocking
from evalnb.models.session import Session
from support.server import Response

HELLO = [{"role": "user", "content": "Hello"}]


def in_session(work, *, concurrency=64, **settings):
    """The result of `await work(session)`."""

    async def run():
        async with Session(concurrency=concurrency, **settings) as session:
            return await work(session)

    return run_blocking(run())


def ask(chat, text="Hello", **options):
    return run_blocking(chat.complete([{"role": "user", "content": text}], **options))


def ask_all(chat, texts, **settings):
    """A reply or an exception for each text, all asked at once."""

    async def work(session):
        calls = [chat.complete([{"role": "user", "content": str(text)}]) for text in texts]
        return await asyncio.gather(*calls, return_exceptions=True)

    return in_session(work, **settings)


def asked(request):
    return request["messages"][-1]["content"]


def error(status, message="No.", headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})
