import asyncio
import gc
import subprocess
import sys
from contextlib import closing
from itertools import count

import pytest
from support.calls import HELLO, error, in_session
from support.server import completion, in_turn, tool_call

from evalnb import Model
from evalnb.models.cache import Cache, Entry
from evalnb.models.chat import CallFailed, Chat
from evalnb.models.meter import Meter

CHAT = Chat("openai:m")


@pytest.fixture
def folder(project):
    return project / ".evalnb"


def put(folder, value, chat=CHAT, model="m-1"):
    with closing(Cache(folder)) as cache:
        cache.put("key", chat, value, model)


def get(folder, chat=CHAT):
    with closing(Cache(folder)) as cache:
        return cache.get("key", chat)


def test_an_entry_keeps_its_model_and_is_ignored_by_git(folder):
    put(folder, {"reason": "好"})
    assert get(folder) == Entry({"reason": "好"}, "m-1")
    assert (folder / ".gitignore").read_bytes() == b"*\n"


@pytest.mark.parametrize(
    "other", [Chat("openai:n"), Chat("openai:m", temperature=0), Chat("openai:m", base_url="http://other.invalid")]
)
def test_another_model_server_or_setting_misses(other, folder):
    put(folder, 1)
    assert get(folder, other) is None


def test_another_key_or_limit_still_hits(folder):
    put(folder, 1)
    assert get(folder, Chat("openai:m", api_key="new", timeout=5, requests_per_minute=5)).value == 1


def test_a_live_reply_from_another_model_drops_only_that_chats_entries(folder, server):
    chat = Chat("m", base_url=server.url)
    put(folder, 1, chat)
    put(folder, 2)
    server.handler = in_turn(completion("Hi.", model="m-1"), completion("Hi.", model="m-2"))
    in_session(lambda session: chat.complete(HELLO), cache_folder=folder)
    assert get(folder, chat).value == 1
    in_session(lambda session: chat.complete(HELLO), cache_folder=folder)
    assert (get(folder, chat), get(folder).value) == (None, 2)


def test_no_secret_reaches_the_file(folder, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-cached-123")
    put(folder, "It printed tok-cached-123")
    assert get(folder).value == "It printed [secret]"
    assert not any(b"tok-cached" in path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize(
    "damage", [lambda data: b"junk" * 999, lambda data: data[:4096] + b"\xff" * (len(data) - 4096)]
)
def test_a_damaged_cache_is_a_miss_and_is_made_anew(damage, folder):
    put(folder, 1)
    file = folder / "cache.sqlite"
    file.write_bytes(damage(file.read_bytes()))
    assert get(folder) is None
    put(folder, 2)
    assert get(folder).value == 2


def test_a_cache_that_cannot_be_made_is_done_without(folder):
    folder.write_bytes(b"a file in the way")
    put(folder, 1)
    assert get(folder) is None


def test_processes_that_write_at_once_and_never_close_lose_nothing(folder):
    code = (
        "import os, sys, pathlib; from evalnb.models.cache import Cache; from evalnb.models.chat import Chat\n"
        "cache, chat = Cache(pathlib.Path('.evalnb')), Chat('openai:m'); print(flush=True); input()\n"
        "for n in range(200): cache.put(f'{sys.argv[1]}-{n}', chat, n, 'm-1')\n"
        "os._exit(0)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    writers = [subprocess.Popen([sys.executable, "-c", code, name], **pipes) for name in "abcd"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
    for writer in writers:
        writer.communicate()
    with closing(Cache(folder)) as cache:
        assert [cache.get(f"{name}-{n}", CHAT) for name in "abcd" for n in range(200)] == [
            (n, "m-1") for n in range(200)
        ] * 4


def test_a_batch_reaches_the_file_while_its_run_goes_on_and_another_model_drops_it(folder):
    async def work(session):
        session.cache.put("early", CHAT, 1, "m-1")
        session.cache.put("late", CHAT, 2, "m-2")
        assert (session.cache.get("early", CHAT), session.cache.get("late", CHAT)) == (None, (2, "m-2"))
        await asyncio.sleep(0.2)
        with closing(Cache(folder)) as other:
            return other.get("early", CHAT), other.get("late", CHAT)

    assert in_session(work, cache_folder=folder) == (None, (2, "m-2"))


def test_a_session_leaves_the_garbage_collector_as_it_found_it():
    usual = gc.get_threshold()
    in_session(lambda session: asyncio.sleep(0))
    assert gc.get_threshold() == usual


@pytest.fixture
def counting(server):
    numbers = count()
    server.handler = lambda request: f"Answer {next(numbers)}"
    return server


def trials(model, folder, *, calls=1, **settings):
    async def work(session):
        traces = []
        for trial in range(3):
            with Meter(trial=trial):
                traces += [await model.answer("Hello") for _ in range(calls)]
        return traces, session.spent

    return in_session(work, cache_folder=folder, **settings)


def test_answers_are_not_cached_unless_asked(counting, folder):
    for _ in range(2):
        trials(Model("m", base_url=counting.url), folder)
    assert len(counting.requests) == 6


def test_cached_trials_and_repeated_samples_stay_distinct_and_cost_nothing_new(counting, folder):
    model = Model("openai:gpt-4o", base_url=counting.url, cache=True)
    (first, paid), (again, paid_again) = (trials(model, folder, calls=2) for _ in range(2))
    assert [trace.output for trace in again] == [trace.output for trace in first] == [f"Answer {n}" for n in range(6)]
    assert [trace.metadata for trace in first + again] == [{}] * 6 + [{"cached": True}] * 6
    assert paid > paid_again == 0
    assert again[0].cost == first[0].cost


def test_a_session_that_bypasses_the_cache_neither_reads_nor_writes_it(counting, folder):
    model = Model("m", base_url=counting.url, cache=True)
    outputs = [trials(model, folder, cache=cache)[0][0].output for cache in (True, False, True)]
    assert outputs == ["Answer 0", "Answer 3", "Answer 0"]


def test_tools_really_run_and_a_new_result_misses(server):
    stock = iter([3, 3, 0])

    def in_stock():
        return next(stock)

    server.handler = lambda request: (
        request["messages"][-1]["content"] if request["messages"][1:] else tool_call("in_stock")
    )
    model = Model("m", tools=[in_stock], base_url=server.url, cache=True)
    assert [model("Any left?").output for _ in range(3)] == ["3", "3", "0"]
    assert len(server.requests) == 3


def test_a_failure_is_not_cached(server):
    server.handler = in_turn(error(400), "Fine.")
    model = Model("m", base_url=server.url, cache=True)
    with pytest.raises(CallFailed):
        model("Hello")
    assert model("Hello").output == "Fine."
