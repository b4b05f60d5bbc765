"""An invoice on its way to being posted. It travels from page to page in hidden fields."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from ..amounts import parse_amount
from ..messages import DemoRequest

DATE_FORMAT = "%m/%d/%Y"


class Refused(Exception):
    """The ledger says no, in the words that the page shows."""


@dataclass(frozen=True, slots=True)
class Line:
    """One line of an invoice."""

    description: str
    qty: int
    price: Decimal

    @property
    def amount(self) -> Decimal:
        return self.qty * self.price


@dataclass(slots=True)
class Draft:
    """An invoice that is being entered, and is not yet posted."""

    vendor: str
    number: str
    day: date
    lines: list[Line]

    @property
    def total(self) -> Decimal:
        return sum((line.amount for line in self.lines), Decimal("0.00"))

    @property
    def printed_date(self) -> str:
        return self.day.strftime(DATE_FORMAT)


def read_line(description: str, qty: str, price: str) -> Line:
    amount = parse_amount(price)
    if not description:
        raise Refused("A line needs a description.")
    if not (qty.isdecimal() and len(qty) <= 6 and int(qty) > 0):
        raise Refused("The quantity is not a whole number from 1 to 999999.")
    if amount is None:
        raise Refused("The unit price is not a valid amount.")
    return Line(description, int(qty), amount)


def read_draft(request: DemoRequest) -> Draft:
    if not request.get("number"):
        raise Refused("An invoice needs a number.")
    try:
        day = datetime.strptime(request.get("date"), DATE_FORMAT).date()
    except ValueError:
        raise Refused("Write the date as MM/DD/YYYY.") from None
    columns = (request.get_all(f"line_{name}") for name in ("description", "qty", "price"))
    lines = [read_line(*cells) for cells in zip(*columns, strict=False)]
    return Draft(request.get("vendor"), request.get("number"), day, lines)
