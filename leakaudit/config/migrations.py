"""Stored YAML files, brought up to today's names."""

from collections.abc import Mapping

# Each of these thresholds is now `alpha`. The factor gives the same test as before.
_FORMER_ALPHAS = {
    "duplicate-rows": ("p_value", 10),
    "near-duplicates": ("p_value", 10),
    "oversampled-rows": ("p_value", 10),
    "identifier-leak": ("chance", 1),
    "target-proxy": ("chance", 1),
    "noise-selection": ("false_alarm_rate", 1),
    "target-encoding": ("false_alarm_rate", 1),
}


def migrated_thresholds(rule: str, thresholds: Mapping[str, float]) -> dict[str, float]:
    former, factor = _FORMER_ALPHAS.get(rule, ("", 1))
    renamed = {"alpha": factor * thresholds[former]} if former in thresholds else {}
    return renamed | {name: value for name, value in thresholds.items() if name != former}
