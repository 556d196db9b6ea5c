"""Print the quadrature rules of densities/diffusion/legendre.h."""

import mpmath as mp
from fitting import print_array

START_ORDERS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32)
TIME_ORDERS = (8, 16, 24, 32)


def rule(order: int) -> list[tuple]:
    """Nodes on [-1, 1], with weights that sum to 1."""
    nodes, weights = mp.gauss_quadrature(order, "legendre")
    return sorted((mp.chop(x), w / 2) for x, w in zip(nodes, weights, strict=True))


def reach(order: int) -> float:
    """The largest b for which the mean of (1 - x) exp(b x) is right to 1e-10."""
    points = rule(order)
    low, high = mp.mpf("1e-12"), mp.mpf(1000)
    while high > 1.001 * low:
        b = mp.sqrt(low * high)
        mean = mp.fsum(w * (1 - x) * mp.exp(b * x) for x, w in points)
        right = (mp.sinh(b) / b - mp.exp(-b)) / b
        low, high = (b, high) if abs(mean / right - 1) < 1e-10 else (low, b)
    return float(low)


points = [point for order in START_ORDERS for point in rule(order)]
print_array("NODES", [x for x, _ in points])
print_array("WEIGHTS", [w for _, w in points])
print("static const legendre_rule RULES[] = {")
for i, order in enumerate(START_ORDERS):
    print(f"    {{{order}, {sum(START_ORDERS[:i])}, {reach(order):.3g}}},")
print("};")
for order in TIME_ORDERS:
    rows = [(2 * k + 1) * mp.legendre(k, x) for k in (order - 2, order - 1) for x, _ in rule(order)]
    print_array(f"LAST_POLYNOMIALS_{order}", rows)
print("static const checked_rule CHECKED_RULES[] = {")
for order in TIME_ORDERS:
    print(f"    {{RULES + {START_ORDERS.index(order)}, LAST_POLYNOMIALS_{order}}},")
print("};")
