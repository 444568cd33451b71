"""The tools and files that the corpus's programs work on: a shop's customers, orders and stock."""

import json
import random
from datetime import date, timedelta
from typing import Annotated, Any, Literal, TypedDict

Day = Annotated[str, "A date, as YYYY-MM-DD"]
Status = Literal["paid", "shipped", "cancelled"]


class Address(TypedDict):
    city: str
    country: str


class Contact(TypedDict):
    name: str
    email: str


class Customer(TypedDict):
    id: int
    name: str
    signed_up: Day
    address: Address
    contacts: list[Contact]
    tags: list[str]


class CustomerPage(TypedDict):
    customers: list[Customer]
    next_cursor: str | None


class Item(TypedDict):
    sku: str
    quantity: int
    unit_price: float


class Order(TypedDict):
    id: int
    customer_id: int
    placed_on: Day
    status: Status
    items: list[Item]
    total: float


class OrderPage(TypedDict):
    orders: list[Order]
    page: int
    total_pages: int


class Product(TypedDict):
    sku: str
    name: str
    category: str
    price: float


class OrderFilter(TypedDict, total=False):
    status: Status
    customer_id: int
    min_total: float


# Only random() keeps its sequence from one version of Python to the next.
_random = random.Random(15).random


def _pick(choices):
    return choices[int(_random() * len(choices))]


def _customer(number):
    name = "Alder Birch Cedar Hazel Maple Rowan".split()[number % 6]
    trade = "Foods Labs Motors Studio Textiles Works Books".split()[number % 7]
    city, country = _pick([("Berlin", "DE"), ("Köln", "DE"), ("Lyon", "FR"), ("Austin", "US")])
    return {
        "id": number,
        "name": f"{name} {trade}",
        "signed_up": str(date(2022, 1, 1) + timedelta(number * 389 % 700)),
        "address": {"city": city, "country": country},
        "contacts": [
            {"name": role.title(), "email": f"{role}@{name}-{trade}.example".lower()}
            for role in ("billing", "sales", "support")[: _pick([1, 2, 3])]
        ],
        "tags": [tag for tag in ("vip", "wholesale", "newsletter") if _random() < 0.3],
    }


def _order(number):
    products = {p["sku"]: p["price"] for p in [_pick(PRODUCTS) for _ in range(_pick([1, 2, 3]))]}
    items = [
        {"sku": sku, "quantity": _pick(range(1, 9)), "unit_price": price}
        for sku, price in products.items()
    ]
    return {
        "id": 1001 + number,
        "customer_id": _pick(range(1, 39)),
        "placed_on": str(date(2024, 1, 1) + timedelta(number * 182 // 300)),
        "status": _pick(["paid", "shipped", "shipped", "paid", "shipped", "cancelled"]),
        "items": items,
        "total": sum(item["quantity"] * item["unit_price"] for item in items),
    }


# Prices are in quarters, so that sums are exact in any order.
PRODUCTS = [
    {"sku": f"P-{number}", "name": name, "category": category, "price": price}
    for number, (name, category, price) in enumerate(
        [
            ("Desk", "furniture", 249.5),
            ("Chair", "furniture", 120.25),
            ("Lamp", "lighting", 39.75),
            ("Bulb", "lighting", 4.5),
            ("Monitor", "electronics", 310.0),
            ("Keyboard", "electronics", 58.25),
            ("Cable", "electronics", 7.75),
            ("Notebook", "paper", 3.25),
        ],
        1,
    )
]
CUSTOMERS = [_customer(number) for number in range(1, 41)]
ORDERS = [_order(number) for number in range(300)]
STOCK = {"P-1": 14, "P-2": 3, "P-3": 41, "P-5": 0, "P-6": 27, "P-8": 180}
RATES = {"USD": 1.125, "GBP": 0.875, "CHF": 0.9375}
RETURNS = [(1004, "damaged"), (1031, "late"), (1077, "damaged"), (1150, "wrong size, too small")]
TARGETS = {f"2024-0{month}": 29000 + 1000 * month for month in range(1, 7)}
WATCHED = [3, 11, 99, 27]
FILES = {
    "returns.csv": "order_id,reason\n" + "".join(f'{n},"{why}"\n' for n, why in RETURNS),
    "targets.json": json.dumps({"monthly_revenue": TARGETS}),
    "watchlist.txt": "".join(f"{number}\n" for number in WATCHED),
    "pricing.py": "def with_vat(amount):\n    return amount * 1.25\n",
}


def make_tools(hostcall, acts):
    """The tools that act append what they did to `acts`."""
    tools = []

    def named(name):
        return lambda function: tools.append(hostcall.tool(name=name)(function))

    def find(records, key, wanted, kind):
        for record in records:
            if record[key] == wanted:
                return record
        raise hostcall.ToolError(f"no {kind} {wanted}")

    def read_day(day):
        try:
            return date.fromisoformat(str(day))
        except ValueError:
            raise hostcall.ToolError(f"{day} is not a date of the form YYYY-MM-DD") from None

    @named("crm.list_customers")
    def _(country: str | None = None, cursor: str | None = None) -> CustomerPage:
        """Customers by id, 15 at a time. `country` is a code such as DE. Pass a page's
        next_cursor to get the next."""
        found = [c for c in CUSTOMERS if country in (None, c["address"]["country"])]
        start = int(cursor.removeprefix("at-")) if cursor else 0
        more = f"at-{start + 15}" if start + 15 < len(found) else None
        return {"customers": found[start : start + 15], "next_cursor": more}

    @named("crm.get_customer")
    def _(customer_id: int) -> Customer:
        """One customer. Fails if there is none with that id."""
        return find(CUSTOMERS, "id", customer_id, "customer")

    @named("crm.add_note")
    def _(customer_id: int, text: str) -> int:
        """Adds a note to a customer's record, and gives the note's id."""
        acts.append(("note", customer_id, text))
        return 500 + customer_id

    @named("sales.list_orders")
    def _(
        since: Day | None = None,
        until: Day | None = None,
        status: Status | None = None,
        page: int = 1,
    ) -> OrderPage:
        """Orders by id, 100 to a page. Both dates are inclusive. Amounts are in euros."""
        first, last = read_day(since or date.min), read_day(until or date.max)
        found = [
            order
            for order in ORDERS
            if first <= read_day(order["placed_on"]) <= last and status in (None, order["status"])
        ]
        pages = max(1, -(-len(found) // 100))
        return {"orders": found[(page - 1) * 100 : page * 100], "page": page, "total_pages": pages}

    @named("sales.get_order")
    def _(order_id: int) -> Order:
        """One order. Fails if there is none with that id."""
        return find(ORDERS, "id", order_id, "order")

    @named("sales.count_orders")
    def _(where: OrderFilter) -> int:
        """How many orders match all that `where` gives."""
        return sum(
            order["total"] >= where.get("min_total", 0)
            and all(where.get(key, order[key]) == order[key] for key in ("status", "customer_id"))
            for order in ORDERS
        )

    @named("sales.get_products")
    def _(skus: list[str] | None = None) -> list[Product]:
        """The products with these SKUs, or all of them."""
        return [product for product in PRODUCTS if skus is None or product["sku"] in skus]

    @named("sales.refund_order")
    def _(order_id: int, amount: float, reason: str = "") -> str:
        """Pays `amount` euros back, and gives the refund's reference. Each call pays again."""
        acts.append(("refund", order_id, amount))
        return f"RF-{order_id}"

    @named("exchange-rates.get-rate")
    def _(currency: str, on: Day) -> float:
        """What one euro bought of `currency` on that day. Fails for an unknown currency."""
        if currency not in RATES:
            raise hostcall.ToolError(f"no rate for {currency}")
        return RATES[currency] + (read_day(on).month - 1) / 64

    @named("get_stock")
    def _(sku: str) -> int:
        """Units in the warehouse. Fails for a discontinued product."""
        if sku not in STOCK:
            raise hostcall.ToolError(f"{sku} is discontinued")
        return STOCK[sku]

    @named("send_report")
    def _(subject: str, rows: list[dict[str, Any]]) -> int:
        """Mails a table to the management, and gives the number of rows sent."""
        acts.append(("report", subject, rows))
        return len(rows)

    return tools
