"""The host's side: shop.py TOOL reads its arguments on stdin and prints its value."""

import json
import sys

TOTALS = {7: 1250, 8: None, 9: 499}

if sys.argv[1] == "open_orders":
    print(json.dumps(list(TOTALS)))
else:
    total = TOTALS.get(json.load(sys.stdin)["id"])
    print(json.dumps({"error": "the order has no price"} if total is None else total))
    sys.exit(total is None)
