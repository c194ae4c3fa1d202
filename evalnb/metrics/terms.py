"""The words of a text that carry its meaning."""

from evalnb.metrics.text import words

_STOP = frozenset("a an the of to in on is are was be and or for it i you my can do how what 的 了 吗 是 我".split())


def terms(text: str) -> set[str]:
    return {word[:5] for word in words(text) if word not in _STOP}
