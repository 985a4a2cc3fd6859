"""The program of the first page of the manual."""


def load(count: int) -> list[dict[str, int]]:
    return [
        {"id": number, "customer": number * 7 % 5000, "cents": 199 + number % 50} for number in range(count)
    ]


def revenue(orders: list[dict[str, int]]) -> int:
    return sum(order["cents"] for order in orders)


def customers(orders: list[dict[str, int]]) -> list[int]:
    seen: list[int] = []
    for order in orders:
        customer = order["customer"]
        if customer not in seen:
            seen.append(customer)
    return sorted(seen)
