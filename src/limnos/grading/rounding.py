"""Rounding as GB/T 8170 prescribes."""

import polars as pl


def rounded(value: pl.Expr, decimals: int) -> pl.Expr:
    """Round a half to the even digit. What would become zero keeps one significant digit."""
    return (
        pl.when((plain := _half_even(value, 10.0**decimals)) != 0)
        .then(plain.round(decimals))
        .when(value == 0)
        .then(0.0)
        .otherwise(_half_even(value, 10.0 ** -value.abs().log10().floor()).round_sig_figs(1))
    )


def _half_even(value: pl.Expr, scale: pl.Expr | float) -> pl.Expr:
    # The mean of 0.1 and 0.35 is not 0.225 in binary. The first rounding makes such halves exact.
    return (value * scale).round(8).round(0, mode="half_to_even") / scale
