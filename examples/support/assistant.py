"""Retrieve, then answer: with a chat model when given one, and by quoting the passages when not."""

import re
from pathlib import Path

import evalnb
from examples.prompts import read_prompt
from examples.support.retrieval import Index, chunks, is_chinese, sentences
from examples.support.tools import calculate_refund, get_order_status

HERE = Path(__file__).parent
QUOTED_SENTENCES = 3


class Assistant:
    """A system under test: call it with a case, and get the answer with its passages and tool calls."""

    def __init__(
        self,
        model: str | None = None,
        *,
        prompt: str = "careful",
        knowledge: str | Path = HERE / "knowledge",
        chunk_size: int = 120,
        top_k: int = 3,
        base_url: str | None = None,
        **settings: object,
    ) -> None:
        self.files = sorted(Path(knowledge).rglob("*.md"))
        """Pass these to `evaluate`, so that a comparison can name the documents that changed."""
        if not self.files:
            raise evalnb.EvalnbError(f"{knowledge} holds no .md files. Name the knowledge base's folder.")
        passages = [passage for file in self.files for passage in chunks(file, chunk_size)]
        self.indexes = {zh: Index([each for each in passages if is_chinese(each) == zh]) for zh in (False, True)}
        self.top_k = top_k
        self.prompt = read_prompt(HERE / "prompts", prompt)
        tools = [get_order_status, calculate_refund]
        self.model = (
            evalnb.Model(model, system=self.prompt, tools=tools, base_url=base_url, **settings) if model else None
        )

    def retrieve(self, question: str) -> list[str]:
        """The best passages in the question's language."""
        return self.indexes[is_chinese(question)].search(question, self.top_k)

    async def __call__(self, case: evalnb.Case) -> evalnb.Trace:
        # A follow-up such as "and the other one?" means nothing without the customer's earlier turns.
        said = " ".join([*(turn["content"] for turn in case.history if turn["role"] == "user"), case.input])
        passages = self.retrieve(said)
        if self.model is None:
            return quote(said, passages)
        question = "\n\n".join(["Help-centre passages:", *passages, f"Customer: {case.input}"])
        reply = await self.model.answer(evalnb.Case(case.id, question, history=case.history))
        return evalnb.Trace(reply.output, passages, reply.tool_calls, finish_reason=reply.finish_reason)


def quote(question: str, passages: list[str]) -> evalnb.Trace:
    """An answer without a model: what the order system says, or else the sentences nearest to the question."""
    chinese = is_chinese(question)
    calls = look_up_orders(question)
    facts = [call.result.splitlines()[chinese] for call in calls]
    answer = ("" if chinese else " ").join(facts or nearest_sentences(question, passages))
    nothing = "帮助中心里没有找到相关内容。" if chinese else "I could not find that in the help centre."
    return evalnb.Trace(answer or nothing, passages, calls)


def nearest_sentences(question: str, passages: list[str]) -> list[str]:
    """A few sentences in their own order. Each is matched together with its heading."""
    parts = (passage.partition("\n") for passage in passages)
    headed = {f"{heading} {sentence}": sentence for heading, _, body in parts for sentence in sentences(body)}
    nearest = Index(list(headed)).search(question, QUOTED_SENTENCES)
    return [sentence for text, sentence in headed.items() if text in nearest]


def look_up_orders(question: str) -> list[evalnb.ToolCall]:
    """The tool calls that keywords suggest."""
    wants_refund = re.search(r"refund|return|money back|退", question, re.I)
    opened = bool(re.search(r"(?<!un)(?<!not )(?<!never )opened|拆开|已拆|拆过", question, re.I))
    calls = []
    for order_id in dict.fromkeys(re.findall(r"A\d{4}", question.upper())):
        calls.append(evalnb.ToolCall("get_order_status", {"order_id": order_id}, get_order_status(order_id)))
        if wants_refund:
            arguments = {"order_id": order_id, "opened": opened}
            calls.append(evalnb.ToolCall("calculate_refund", arguments, calculate_refund(**arguments)))
    return calls
