import pytest
from scipy import stats

from leakaudit.stats import tails


@pytest.mark.parametrize("rate", [1e-4, 0.3, 0.99])
@pytest.mark.parametrize(("count", "trials"), [(0, 9), (9, 9), (4, 30), (310, 1000), (11, 10)])
def test_binomial(count, trials, rate):
    expected = stats.binom.sf(count - 1, trials, rate)
    assert tails.binomial_tail(count, trials, rate) == pytest.approx(expected, rel=1e-6, abs=1e-300)


@pytest.mark.parametrize("x", [0, 0.01, 3, 40, 5000])
@pytest.mark.parametrize("shape", [0.5, 7, 45.5, 5100])
def test_gamma(shape, x):
    expected = stats.gamma.cdf(x, shape)
    assert tails.gamma_lower_tail(shape, x) == pytest.approx(expected, rel=1e-6, abs=1e-300)


@pytest.mark.parametrize("deviations", [1, 2, 5])
def test_the_tail_of_very_many_trials(deviations):
    count = 5 * 10**7 + 5000 * deviations
    expected = stats.binom.sf(count - 1, 10**8, 0.5)
    assert tails.binomial_tail(count, 10**8, 0.5) == pytest.approx(expected, rel=1e-6)


def test_the_middle_of_very_many_trials():
    pytest.importorskip("scipy", "1.12")  # before, it is rough there, far from any threshold
    assert tails.binomial_tail(5 * 10**7, 10**8, 0.5) == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("level", [0.05, 1e-3, 1e-12])
def test_the_shortcuts_agree_with_the_tails(level):
    for count in range(81):
        for rate in (0.0, 0.02, 0.5, 0.97, 1.0):
            exact = tails.binomial_tail(count, 80, rate), tails.poisson_tail(count, 40 * rate)
            assert tails.is_rare_share(count, 80, rate, level) == (exact[0] < level)
            assert tails.is_rare_count(count, 40 * rate, level) == (exact[1] < level)
