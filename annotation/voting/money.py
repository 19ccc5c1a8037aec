"""Formatting and rounding of amounts of money."""

from decimal import ROUND_DOWN, Decimal

CENT = Decimal("0.01")
CURRENCY_SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€"}


def format_money(amount: Decimal, currency: str) -> str:
    """Return `amount` with two decimals, or up to four if it has a fraction of a cent."""
    digits = f"{amount:,.4f}".removesuffix("0").removesuffix("0")
    symbol = CURRENCY_SYMBOLS.get(currency)
    return f"{symbol}{digits}" if symbol else f"{digits} {currency}"


def truncate_to_cent(amount: Decimal) -> Decimal:
    """Return `amount` in whole cents. Rounding down keeps the payouts within the budget."""
    return amount.quantize(CENT, ROUND_DOWN)
