"""Feature code to try `leakaudit probe` on: each leaky function has an honest twin."""

import pandas as pd


def _order_features(orders: pd.DataFrame, fitted_on: pd.DataFrame) -> pd.DataFrame:
    return_rates = fitted_on.groupby("postcode")["y"].mean()
    return orders[["items", "kilos"]].assign(
        total=(orders["total"] - fitted_on["total"].mean()) / fitted_on["total"].std(),
        return_rate=orders["postcode"].map(return_rates).fillna(fitted_on["y"].mean()),
    )


def orders_leaky(orders: pd.DataFrame) -> pd.DataFrame:
    """For encoding_honest.csv. The encoder and the scaler see the test rows."""
    return _order_features(orders, fitted_on=orders)


def orders_honest(orders: pd.DataFrame) -> pd.DataFrame:
    return _order_features(orders, fitted_on=orders[orders["split"] == "train"])


def _price_features(prices: pd.DataFrame, center: bool) -> pd.DataFrame:
    prices = prices.sort_values("date")
    features = {
        "momentum": prices["close"].pct_change(10),
        "trend": prices["close"] - prices["close"].rolling(5, center=center).mean(),
        "rose_yesterday": prices["y"].shift(1),
    }
    return pd.DataFrame(features).dropna()


def prices_leaky(prices: pd.DataFrame) -> pd.DataFrame:
    """For window_honest.csv. The mean is centered, so it reads two days ahead."""
    return _price_features(prices, center=True)


def prices_honest(prices: pd.DataFrame) -> pd.DataFrame:
    return _price_features(prices, center=False)
