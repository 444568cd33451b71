"""What the corpus's programs were asked for. Each answer is worked out here from the shop's data,
without the tools."""

import statistics
from collections import Counter
from datetime import date
from typing import Any, NamedTuple

from shop import CUSTOMERS, ORDERS, PRODUCTS, RETURNS, STOCK, TARGETS, WATCHED


class Task(NamedTuple):
    words: str
    answer: Any
    acts: tuple = ()


def summed(pairs):
    sums = Counter()
    for key, amount in pairs:
        sums[key] += amount
    return sums


def top(counts, number=1):
    ranked = counts.most_common(number + 1)
    assert len({amount for _, amount in ranked}) == len(ranked), f"a tie: {ranked}"
    return [key for key, _ in ranked[:number]]


CUSTOMER = {c["id"]: c for c in CUSTOMERS}
ORDER = {o["id"]: o for o in ORDERS}
PRODUCT = {p["sku"]: p for p in PRODUCTS}
SOLD = [o for o in ORDERS if o["status"] != "cancelled"]
ITEMS = [item for o in SOLD for item in o["items"]]
BY_MONTH = summed((o["placed_on"][:7], o["total"]) for o in SOLD)
BY_CUSTOMER = summed((o["customer_id"], o["total"]) for o in SOLD)
BEST = top(BY_CUSTOMER, 3)
DAMAGED = [number for number, reason in RETURNS if reason == "damaged"]
LOW = [{"sku": sku, "stock": units} for sku, units in STOCK.items() if units < 10]
KNOWN = [number for number in WATCHED if number in CUSTOMER]

TASKS = {
    "customer-count": Task("the number of customers", len(CUSTOMERS)),
    "city": Task("the city of customer 7", CUSTOMER[7]["address"]["city"]),
    "record": Task("the whole record of customer 12", CUSTOMER[12]),
    "german": Task(
        "the number of customers in Germany",
        sum(c["address"]["country"] == "DE" for c in CUSTOMERS),
    ),
    "countries": Task(
        "a mapping from country code to number of customers",
        Counter(c["address"]["country"] for c in CUSTOMERS),
    ),
    "vip": Task(
        "the ascending list of the ids of customers tagged vip",
        [c["id"] for c in CUSTOMERS if "vip" in c["tags"]],
    ),
    "emails": Task(
        "the sorted list of all contact addresses of customers 1 to 5",
        sorted(contact["email"] for c in CUSTOMERS[:5] for contact in c["contacts"]),
    ),
    "oldest": Task(
        "the name of the customer who signed up first",
        min(CUSTOMERS, key=lambda c: c["signed_up"])["name"],
    ),
    "names": Task(
        "the list of the names of customers 1 to 10, in that order, fetched at the same time",
        [c["name"] for c in CUSTOMERS[:10]],
    ),
    "revenue": Task("the total revenue", sum(BY_MONTH.values())),
    "march": Task("the revenue of March 2024", BY_MONTH["2024-03"]),
    "months": Task("a mapping from month (YYYY-MM) to revenue", BY_MONTH),
    "fortnight": Task(
        "the number of orders of any status in the 14 days that end with 10 May 2024",
        sum("2024-04-27" <= o["placed_on"] <= "2024-05-10" for o in ORDERS),
    ),
    "weekend": Task(
        "the number of orders of any status that were placed on a Saturday or Sunday",
        sum(date.fromisoformat(o["placed_on"]).weekday() > 4 for o in ORDERS),
    ),
    "statuses": Task(
        "a mapping from status to number of orders", Counter(o["status"] for o in ORDERS)
    ),
    "large": Task(
        "the number of shipped orders of at least 1000 euros",
        sum(o["status"] == "shipped" and o["total"] >= 1000 for o in ORDERS),
    ),
    "median": Task(
        "the median total of the paid orders",
        statistics.median(o["total"] for o in ORDERS if o["status"] == "paid"),
    ),
    "best": Task(
        "the list of the names of the three customers with most revenue, best first",
        [CUSTOMER[number]["name"] for number in BEST],
    ),
    "idle": Task(
        "the ascending list of the ids of customers without any order",
        sorted(set(CUSTOMER) - {o["customer_id"] for o in ORDERS}),
    ),
    "categories": Task(
        "a mapping from product category to revenue",
        summed((PRODUCT[i["sku"]]["category"], i["quantity"] * i["unit_price"]) for i in ITEMS),
    ),
    "products": Task(
        "the sorted list of the distinct names of the products in orders 1001 to 1003",
        sorted({PRODUCT[i["sku"]]["name"] for o in ORDERS[:3] for i in o["items"]}),
    ),
    "one-by-one": Task(
        "the number of item lines in orders 1001 to 1300, fetching each order on its own",
        sum(len(o["items"]) for o in ORDERS),
    ),
    "dollars": Task(
        "the total of order 1010 in US dollars at the rate of its day, not rounded",
        ORDER[1010]["total"] * 1.125,
    ),
    "rates": Task(
        "a mapping from USD, GBP and XYZ to the rate of 1 March 2024, null where there is none",
        {"USD": 1.15625, "GBP": 0.90625, "XYZ": None},
    ),
    "discontinued": Task(
        "the sorted list of the SKUs of discontinued products", sorted(set(PRODUCT) - set(STOCK))
    ),
    "stock-value": Task(
        "the value of all stock at list prices",
        sum(units * PRODUCT[sku]["price"] for sku, units in STOCK.items()),
    ),
    "returned": Task(
        "the sum of the totals of the orders in returns.csv",
        sum(ORDER[number]["total"] for number, _ in RETURNS),
    ),
    "missed": Task(
        "the sorted list of the months whose revenue is below the target in targets.json",
        [month for month, target in TARGETS.items() if BY_MONTH[month] < target],
    ),
    "watched": Task(
        "the list of the names of the customers in watchlist.txt, in its order, if they exist",
        [CUSTOMER[number]["name"] for number in KNOWN],
    ),
    "vat": Task(
        "the total of order 1020 with VAT, as with_vat in pricing.py works it out",
        ORDER[1020]["total"] * 1.25,
    ),
    "refund": Task(
        "the reference that you get for refunding order 1042 in full",
        "RF-1042",
        (("refund", 1042, ORDER[1042]["total"]),),
    ),
    "refund-damaged": Task(
        "the list of references that you get for refunding half of each order that returns.csv "
        "calls damaged, in its order",
        [f"RF-{number}" for number in DAMAGED],
        tuple(("refund", number, ORDER[number]["total"] / 2) for number in DAMAGED),
    ),
    "note": Task(
        "the id that you get for adding the note Top customer to the customer with most revenue",
        500 + BEST[0],
        (("note", BEST[0], "Top customer"),),
    ),
    "low-stock": Task(
        "the number of rows sent, after sending a report with the subject Low stock and one row "
        "(sku, stock), by SKU, for each product that is still sold and has under 10 units",
        len(LOW),
        (("report", "Low stock", LOW),),
    ),
    "signup-report": Task(
        "the number of rows sent, after sending a report with the subject Renewals and one row "
        "(id, due) for each of customers 1 to 3, where due is the date 365 days after signing up",
        3,
        (
            (
                "report",
                "Renewals",
                [
                    {"id": c["id"], "due": str(date.fromordinal(day.toordinal() + 365))}
                    for c in CUSTOMERS[:3]
                    for day in [date.fromisoformat(c["signed_up"])]
                ],
            ),
        ),
    ),
}
