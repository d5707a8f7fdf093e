import pytest

from leakaudit.config.merge import build_spec


@pytest.mark.parametrize(
    ("rule", "stored", "alpha"),
    [
        ("duplicate-rows", "p_value", 0.02),
        ("near-duplicates", "p_value", 0.02),
        ("oversampled-rows", "p_value", 0.02),
        ("identifier-leak", "chance", 0.002),
        ("target-proxy", "chance", 0.002),
        ("noise-selection", "false_alarm_rate", 0.002),
        ("target-encoding", "false_alarm_rate", 0.002),
        ("split-shift", "alpha", 0.002),
    ],
)
def test_a_stored_significance_level_keeps_its_meaning(rule, stored, alpha, tmp_path):
    config = tmp_path / "leakaudit.yaml"
    config.write_text(f"rules: {{{rule}: {{severity: info, thresholds: {{{stored}: 0.002}}}}}}")
    override = build_spec({}, config).rules[rule]
    assert (override.severity, override.thresholds) == ("info", {"alpha": pytest.approx(alpha)})
