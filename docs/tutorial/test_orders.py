"""Its tests."""

import orders


def test_revenue() -> None:
    assert orders.revenue(orders.load(50_000)) == 11_175_000


def test_customers() -> None:
    assert len(orders.customers(orders.load(50_000))) == 5000
