"""Cutting the knowledge base into passages, and finding the best ones with BM25."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

HAN = "\u4e00-\u9fff"
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about an and are as at be but by can could do does for from get has have how i if in is it me my no not of "
        "on or our so than that the there this to was we what when where which who why will with would you your",
    )
)


def terms(text: str) -> list[str]:
    """English words without their commonest endings, and overlapping pairs of Chinese characters."""
    words = [word for word in re.findall(r"[a-z]+\d*|\d+", text.lower()) if word not in STOP_WORDS]
    stems = [re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word) for word in words]
    return stems + re.findall(rf"(?=([{HAN}]{{2}}))", text)


def is_chinese(text: str) -> bool:
    return bool(re.search(f"[{HAN}]", text))


def sentences(text: str) -> list[str]:
    """The sentences of English or Chinese text."""
    return [part.strip() for part in re.split(r"(?<=[.!?])\s+|(?<=[。！？])", text) if part.strip()]


def length(text: str) -> float:
    """Words, where two Chinese characters count as one."""
    return len(re.findall(r"[A-Za-z0-9]+", text)) + len(re.findall(f"[{HAN}]", text)) / 2


def chunks(document: Path, size: int) -> Iterator[str]:
    """Passages of whole sentences, up to `size` words each. None crosses a heading, and each begins with its own."""
    for section in re.split(r"^#+ ", document.read_text(encoding="utf-8"), flags=re.M):
        heading, _, body = section.partition("\n")
        passage: list[str] = []
        for sentence in sentences(body):
            if passage and length(" ".join([*passage, sentence])) > size:
                yield f"{heading}\n{' '.join(passage)}"
                passage = []
            passage.append(sentence)
        if passage:
            yield f"{heading}\n{' '.join(passage)}"


class Index:
    """Okapi BM25 over some texts."""

    SATURATION, LENGTH_WEIGHT = 1.5, 0.75

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = list(texts)
        self.counts = [Counter(terms(text)) for text in texts]
        self.mean_length = sum(counts.total() for counts in self.counts) / max(len(texts), 1)
        holders = Counter(term for counts in self.counts for term in counts)
        self.rarity = {term: math.log(1 + (len(texts) - n + 0.5) / (n + 0.5)) for term, n in holders.items()}

    def search(self, query: str, top_k: int) -> list[str]:
        """The best texts, best first. One that shares no term with the query is never among them."""
        wanted = sorted(set(terms(query)))
        scores = [self._score(wanted, counts) for counts in self.counts]
        ranked = sorted(range(len(scores)), key=lambda n: -scores[n])
        return [self.texts[n] for n in ranked[:top_k] if scores[n] > 0]

    def _score(self, wanted: list[str], counts: Counter[str]) -> float:
        relative_length = counts.total() / (self.mean_length or 1)
        damping = self.SATURATION * (1 - self.LENGTH_WEIGHT + self.LENGTH_WEIGHT * relative_length)
        return sum(self.rarity[term] * counts[term] / (counts[term] + damping) for term in wanted if term in counts)
