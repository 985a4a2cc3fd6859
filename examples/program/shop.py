"""A toy shop that prices, signs and ships orders: the program behind the example recordings."""

import json
import time
from dataclasses import dataclass, field

import checksum


@dataclass
class Category:
    """A node of the catalogue: its own prices in cents, and subcategories."""

    prices: dict[str, int]
    children: list["Category"] = field(default_factory=list)

    def find(self, sku: str) -> int | None:
        """Search the whole tree, which is the slow way on purpose."""
        if sku in self.prices:
            return self.prices[sku]
        for child in self.children:
            price = child.find(sku)
            if price is not None:
                return price
        return None


def build_catalogue(prefix: str, depth: int) -> Category:
    """Make a tree with four children per level."""
    prices = {f"{prefix}-{item}": 199 + 50 * item for item in range(8)}
    children = [build_catalogue(f"{prefix}{n}", depth - 1) for n in range(4)] if depth else []
    return Category(prices, children)


class Cart:
    """The items of one order."""

    def __init__(self, catalogue: Category, order: int) -> None:
        self.catalogue = catalogue
        self.skus = [f"c{order % 4}{n % 4}{n % 3}{order % 3}-{n % 8}" for n in range(40)]

    def subtotal(self) -> int:
        """Add up the prices."""
        return sum(self.catalogue.find(sku) or 0 for sku in self.skus)

    def best_discount(self, subtotal: int) -> int:
        """Try every voucher."""
        return max(voucher_value(code, subtotal) for code in range(4000))

    def checkout(self) -> "Invoice":
        """Price the order."""
        subtotal = self.subtotal()
        return Invoice(self.skus, subtotal - self.best_discount(subtotal))


def voucher_value(code: int, subtotal: int) -> int:
    """Return what a voucher takes off."""
    return subtotal * (code % 15) // 100 if code % 7 == 0 else 0


class Invoice:
    """What the customer is sent."""

    def __init__(self, skus: list[str], total: int) -> None:
        self.lines = [{"sku": sku, "quantity": 1} for sku in skus]
        self.total = total

    def render(self) -> bytes:
        """Format the invoice as JSON."""
        return json.dumps({"lines": self.lines * 8, "total": self.total}, indent=2).encode()

    def sign(self) -> int:
        """Compute a checksum in C."""
        return checksum.sign(self.render(), 12)


def ship(signature: int) -> None:
    """Wait for the warehouse: wall time without CPU time."""
    time.sleep(0.001 + signature % 2 / 1000)


def main() -> None:
    """Handle a batch of orders."""
    catalogue = build_catalogue("c", 4)
    for order in range(150):
        ship(Cart(catalogue, order).checkout().sign())


if __name__ == "__main__":
    main()
