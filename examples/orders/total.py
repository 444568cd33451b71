"""Adds up the open orders: hostcall run total.py --tools tools.json"""

import host_tools  # type: ignore[import-not-found, unused-ignore]

cents = 0
for order in host_tools.open_orders():
    try:
        cents += host_tools.order_total(id=order)
    except host_tools.HostToolError:
        print(f"skipped order {order}")
print(f"{cents} cents")
