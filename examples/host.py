"""A whole host: one tool, and a program in a sandbox that calls it."""

import hostcall


@hostcall.tool(source="trusted", sink=None, identity=None)
def price(item: str, quantity: int = 1) -> float:
    """What that many of an item cost."""
    return {"tea": 2.5, "cake": 4.0}[item] * quantity


program = "import host_tools; print(host_tools.price(item='tea', quantity=3))"
print(hostcall.run(program, tools=[price]).check().stdout, end="")
