"""Retrieve, then answer: with a chat model when given one, and by quoting the passages when not."""

import re
from pathlib import Path

import evalnb
from examples.prompts import read_prompt
from examples.support.retrieval import HAN, Index, chunks, sentences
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
        self.index = Index([passage for file in self.files for passage in chunks(file, chunk_size)])
        self.top_k = top_k
        self.prompt = read_prompt(HERE / "prompts", prompt)
        tools = [get_order_status, calculate_refund]
        self.model = (
            evalnb.Model(model, system=self.prompt, tools=tools, base_url=base_url, **settings) if model else None
        )

    async def __call__(self, case: evalnb.Case) -> evalnb.Trace:
        # A follow-up such as "and the other one?" means nothing without the customer's earlier turns.
        said = " ".join([*(turn["content"] for turn in case.history if turn["role"] == "user"), case.input])
        passages = self.index.search(said, self.top_k)
        if self.model is None:
            return quote(said, passages)
        question = "\n\n".join(["Help-centre passages:", *passages, f"Customer: {case.input}"])
        reply = await self.model.answer(evalnb.Case(case.id, question, history=case.history))
        return evalnb.Trace(reply.output, passages, reply.tool_calls, finish_reason=reply.finish_reason)


def quote(question: str, passages: list[str]) -> evalnb.Trace:
    """An answer without a model: what the order system says, and the sentences nearest to the question."""
    chinese = bool(re.search(f"[{HAN}]", question))
    calls = look_up_orders(question)
    facts = [call.result.splitlines()[chinese] for call in calls]
    candidates = [sentence for passage in passages for sentence in sentences(passage.partition("\n")[2])]
    nearest = Index(candidates).search(question, 1 if calls else QUOTED_SENTENCES)
    answer = ("" if chinese else " ").join(facts + [sentence for sentence in candidates if sentence in nearest])
    nothing = "帮助中心里没有找到相关内容。" if chinese else "I could not find that in the help centre."
    return evalnb.Trace(answer or nothing, passages, calls)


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
