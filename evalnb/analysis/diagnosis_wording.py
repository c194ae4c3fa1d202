"""What the diagnosis says of each kind of change."""

from typing import Literal, NamedTuple

from evalnb.records.wording import Text

Kind = Literal[
    "error",
    "empty",
    "refusal",
    "cut_off",
    "language",
    "tool_dropped",
    "tool_added",
    "tool_arguments",
    "context_lost",
    "new_text",
    "aside",
    "lost_text",
    "unsupported",
    "shorter",
    "longer",
    "regraded",
]


class Wording(NamedTuple):
    """`{tool}` is the sign's subject, and `{cases}` says in which cases it was found."""

    label: Text
    sentence: Text
    advice: Text


WORDING: dict[Kind, Wording] = {
    "error": Wording(
        Text("Errors", "系统出错"),
        Text("The system fails{error} in {cases}.", "{cases}系统出错{error}。"),
        Text(
            "mend the error and run again, as it says nothing of quality",
            "先修复错误再重新运行，出错本身不代表质量下降",
        ),
    ),
    "empty": Wording(
        Text("Empty answers", "回答为空"),
        Text("The answer is now empty in {cases}.", "{cases}回答变为空。"),
        Text("check how the answer is taken from the model's reply", "检查从模型回复中提取回答的方式"),
    ),
    "refusal": Wording(
        Text("New refusal", "新出现的拒答"),
        Text("There is a new refusal in {cases}.", "{cases}出现了新的拒答。"),
        Text("check what the model or the prompt now rules out", "检查模型或提示词现在不允许回答什么"),
    ),
    "cut_off": Wording(
        Text("Cut off", "回答被截断"),
        Text("The answer is cut off at the token limit in {cases}.", "{cases}回答因 token 上限被截断。"),
        Text("raise the token limit, or ask for shorter answers", "提高 token 上限，或要求更简短的回答"),
    ),
    "language": Wording(
        Text("Other language", "回答语言变了"),
        Text("The answer is in another language in {cases}.", "{cases}回答换了一种语言。"),
        Text("check that the prompt asks for the language of the question", "确认提示词要求用提问的语言回答"),
    ),
    "tool_dropped": Wording(
        Text("{tool} not called", "未调用 {tool}"),
        Text("{tool} is no longer called in {cases}.", "{cases}不再调用 {tool}。"),
        Text(
            "check that {tool} is still offered and the prompt still asks for it",
            "确认仍提供 {tool}，且提示词仍要求调用它",
        ),
    ),
    "tool_added": Wording(
        Text("{tool} newly called", "新调用 {tool}"),
        Text("{tool} is newly called in {cases}.", "{cases}新调用了 {tool}。"),
        Text("check what now leads the model to {tool}", "检查是什么让模型改为调用 {tool}"),
    ),
    "tool_arguments": Wording(
        Text("{tool} called otherwise", "{tool} 参数变化"),
        Text("{tool} is called with other arguments in {cases}.", "{cases}调用 {tool} 的参数变了。"),
        Text("compare the arguments of {tool}, and check its description", "对比 {tool} 的参数，并检查它的描述"),
    ),
    "context_lost": Wording(
        Text("Contexts lost", "上下文丢失"),
        Text(
            "Contexts that the baseline had are no longer retrieved in {cases}.", "{cases}不再检索到基线曾有的上下文。"
        ),
        Text("check the chunking, the number of passages and the knowledge base", "检查分块方式、检索条数和知识库"),
    ),
    "new_text": Wording(
        Text("Same new text", "相同的新文字"),
        Text("The same new text is added in {cases}.", "{cases}新增了相同的文字。"),
        Text("search the prompt for what asks for the new text", "在提示词中查找引出这段新文字的指令"),
    ),
    "aside": Wording(
        Text("Added remarks", "多出的内容"),
        Text("The answer adds a sentence on something new in {cases}.", "{cases}回答多出了原本没有提到的内容。"),
        Text("search the prompt for what asks for the additions", "在提示词中查找引出这些内容的指令"),
    ),
    "lost_text": Wording(
        Text("Same text gone", "相同的文字消失"),
        Text("The same text is gone from the answer in {cases}.", "{cases}回答少了相同的文字。"),
        Text("check whether the prompt still asks for the missing text", "确认提示词是否仍要求这段文字"),
    ),
    "unsupported": Wording(
        Text("Unsupported claims", "无依据的陈述"),
        Text("The judge finds new unsupported claims in {cases}.", "{cases}出现了新的无依据陈述。"),
        Text("read the marked claims against the contexts", "对照上下文阅读被标出的陈述"),
    ),
    "shorter": Wording(
        Text("Shorter answers", "回答变短"),
        Text("The answer is shorter by half or more in {cases}.", "{cases}回答缩短了一半以上。"),
        Text(
            "see whether the answers lost substance, or the judge favours length",
            "看回答是否丢了内容，还是评判模型偏爱长回答",
        ),
    ),
    "longer": Wording(
        Text("Longer answers", "回答变长"),
        Text("The answer is longer, twice or more, in {cases}.", "{cases}回答变长了一倍以上。"),
        Text("read what the answers gained", "看回答多出了什么"),
    ),
    "regraded": Wording(
        Text("Same answer", "回答未变"),
        Text("The very same answer was graded differently in {cases}.", "{cases}完全相同的回答得到了不同的分数。"),
        Text(
            "look at the judge rather than the system, and grade with more trials", "应检查评判而非系统，并增加试验次数"
        ),
    ),
}


def filled(template: Text, **values: Text | str) -> Text:
    """A template with its fields filled in, in both languages."""
    texts = {name: value if isinstance(value, Text) else Text(value, value) for name, value in values.items()}
    return Text(
        template.en.format(**{name: text.en for name, text in texts.items()}),
        template.zh.format(**{name: text.zh for name, text in texts.items()}),
    )


def quoted(text: str, limit: int = 140) -> Text:
    """Someone's words on one line, in quotation marks."""
    line = " ".join(text[: limit * 4].split())
    shown = f"“{line if len(line) <= limit else line[: limit - 1].rstrip() + '…'}”"
    return Text(shown, shown)
