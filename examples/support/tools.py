"""The shop's order system. It answers in two lines: English, then Chinese."""

from dataclasses import dataclass

RESTOCKING_FEE = 0.10
RETURN_LABEL = 6.0


@dataclass(frozen=True)
class Order:
    item: str
    item_zh: str
    price: float
    status: str
    days: int = 0
    """Since delivery or, for a shipped order, until it."""
    summit_member: bool = False
    final_sale: bool = False


ORDERS = {
    "A1001": Order("Ridge 2 tent", "Ridge 2 帐篷", 240, "delivered", 5),
    "A1002": Order("Ember sleeping bag", "Ember 睡袋", 300, "shipped", 2),
    "A1003": Order("Spark stove", "Spark 炉头", 50, "processing"),
    "A1004": Order("Haul 65 backpack", "Haul 65 背包", 200, "delivered", 45),
    "A1005": Order("Basecamp 4 tent", "Basecamp 4 帐篷", 420, "delivered", 45, summit_member=True),
    "A1006": Order("Swift 28 backpack", "Swift 28 背包", 60, "delivered", 3, final_sale=True),
    "A1007": Order("Drift sleeping bag", "Drift 睡袋", 120, "delivered", 30),
    "A1008": Order("Titan stove", "Titan 炉具", 110, "cancelled"),
    "A1009": Order("Swift 28 backpack", "Swift 28 背包", 90, "delivered", 31),
    "A1010": Order("Drift sleeping bag", "Drift 睡袋", 120, "delivered", 12, summit_member=True),
}
STATUSES = {
    "processing": ("is still being processed and has not shipped", "仍在处理中，尚未发货"),
    "shipped": ("has shipped and will arrive in {days} days", "已发货，预计 {days} 天后送达"),
    "delivered": ("was delivered {days} days ago", "已于 {days} 天前送达"),
    "cancelled": ("was cancelled and refunded in full", "已取消，并已全额退款"),
}


def get_order_status(order_id: str) -> str:
    """Look up what an order holds and where it is.

    Args:
        order_id: The order number, such as A1001.
    """
    order_id = order_id.strip().upper()
    if order_id not in ORDERS:
        return f"Order {order_id} was not found. Please check the order number.\n未找到订单 {order_id}，请核对订单号。"
    order = ORDERS[order_id]
    english, chinese = (status.format(days=order.days) for status in STATUSES[order.status])
    return f"Order {order_id} ({order.item}) {english}.\n订单 {order_id}（{order.item_zh}）{chinese}。"


def calculate_refund(order_id: str, opened: bool = False) -> str:
    """Work out the refund for an order that is returned by post because the customer no longer wants it.

    Args:
        order_id: The order number, such as A1001.
        opened: Whether the customer says that the item was opened.
    """
    order_id = order_id.strip().upper()
    if order_id not in ORDERS:
        return get_order_status(order_id)
    order = ORDERS[order_id]
    if refusal := _refusal(order):
        return f"Order {order_id} cannot be returned: {refusal[0]}.\n订单 {order_id} 无法退货：{refusal[1]}。"
    fee = order.price * RESTOCKING_FEE if opened else 0
    label = 0 if order.summit_member else RETURN_LABEL
    refund = order.price - fee - label
    return (
        f"The refund for order {order_id} is ${refund:g}: "
        f"the price of ${order.price:g}, less a restocking fee of ${fee:g} and ${label:g} for the return label.\n"
        f"订单 {order_id} 可退款 {refund:g} 美元："
        f"商品价格 {order.price:g} 美元，扣除重新上架费 {fee:g} 美元和退货运费 {label:g} 美元。"
    )


def _refusal(order: Order) -> tuple[str, str] | None:
    window = 60 if order.summit_member else 30
    if order.status == "cancelled":
        return "it was already refunded", "款项已经退回"
    if order.status != "delivered":
        return "it has not been delivered yet", "商品尚未送达"
    if order.final_sale:
        return "it is a final sale clearance item", "该商品是清仓特卖商品"
    if order.days > window:
        return f"the return window of {window} days has passed", f"已超过 {window} 天的退货期限"
    return None
