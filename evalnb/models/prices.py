"""What a call cost: the project's own prices first, then the list that genai-prices ships."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cache, partial

from evalnb.models.providers import Address
from evalnb.models.reply import Reply
from evalnb.project.config import Price
from evalnb.records import Usage

Tariff = Callable[[Usage, int], float]
"""Dollars for a call's tokens, of which so many were written to the provider's cache."""


class PriceList:
    """The prices of one model name. A reply is priced as the model that answered, else as the one asked for."""

    def __init__(self, address: Address, overrides: Mapping[str, Price]) -> None:
        self._address = address
        self._overrides = overrides
        self._tariffs: dict[str | None, Tariff | None] = {}
        # Loading the list takes a while, which must not count as the latency of calls in flight.
        self._tariffs[None] = self._own(address.model) or self._listed(address.model)

    def cost(self, reply: Reply) -> float | None:
        """Dollars, or None when the price or the tokens are unknown."""
        own = self._own(self._address.model) or self._own(reply.model) if self._overrides else None
        if own is None and reply.cost is not None and self._address.provider_name == "openrouter":
            return reply.cost
        if own is None and reply.model not in self._tariffs:
            self._tariffs[reply.model] = self._listed(reply.model or "") or self._tariffs[None]
        tariff = own or self._tariffs[reply.model]
        if tariff is None:
            return None
        if reply.usage is None:
            return None if tariff(Usage(1, 1), 0) else 0.0
        return tariff(reply.usage, reply.cache_write_tokens)

    def _own(self, model: str | None) -> Tariff | None:
        price = self._overrides.get(f"{self._address.provider_name}:{model}") or self._overrides.get(model or "")
        return partial(_flat_cost, price) if price else None

    def _listed(self, model: str) -> Tariff | None:
        price_list = self._address.provider.price_list
        return _listed_tariff(price_list, model) if price_list else None


def _flat_cost(price: Price, usage: Usage, written: int) -> float:
    cached_price = price.input if price.cached_input is None else price.cached_input
    fresh = usage.input_tokens - usage.cached_tokens
    return (fresh * price.input + usage.cached_tokens * cached_price + usage.output_tokens * price.output) / 1e6


@cache
def _listed_tariff(provider: str, model: str) -> Tariff | None:
    import genai_prices
    from genai_prices.types import ModelPrice

    def exact(usage: Usage, written: int) -> float:
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=written,
        )
        return float(genai_prices.calc_price(tokens, model, provider_id=provider).total_price)

    try:
        listed = genai_prices.calc_price(genai_prices.Usage(), model, provider_id=provider).model.prices
    except LookupError:
        return None
    if not isinstance(listed, ModelPrice) or listed.requests_kcount or listed.cache_write_mtok:
        return exact
    rates = (listed.input_mtok, listed.output_mtok, listed.cache_read_mtok or listed.input_mtok)
    # The library's arithmetic costs as much as the request itself, so a price without conditions is applied here.
    flat = [float(rate) for rate in rates if isinstance(rate, Decimal)]
    return partial(_flat_cost, Price(*flat)) if len(flat) == len(rates) else exact
