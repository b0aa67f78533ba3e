"""The paper's statistic: equation 4."""

import numpy as np

GRID_POINTS = 1000
FLOOR = 1e-10


def kl_divergence(source: np.ndarray, suspect: np.ndarray) -> float | None:
    """KL(source || suspect) between two samples of distances, or None if either is constant.

    Densities are Gaussian KDEs with Silverman's bandwidth. They are normalised over the grid,
    which the paper's are not, so the value does not grow with the number of grid points.
    """
    from scipy.stats import gaussian_kde

    if min(len(source), len(suspect)) < 2 or min(source.std(), suspect.std()) < 1e-6:
        return None
    both = np.concatenate([source, suspect])
    grid = np.linspace(both.min(), both.max(), GRID_POINTS)
    p, q = (np.maximum(gaussian_kde(side, "silverman")(grid), FLOOR) for side in (source, suspect))
    p, q = p / p.sum(), q / q.sum()
    return float(p @ np.log(p / q))
