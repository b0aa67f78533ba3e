"""The kinds of problem that the generator writes.

A family draws numbers that work out, and returns its phrasings, where `[this|that]` marks a choice
of words. Owners rebuild their questions from a seed, so any edit here breaks their sets.
"""

from . import algebra, counting, geometry, logic, money, rates

FAMILIES = tuple(
    family
    for topic in (money, rates, algebra, geometry, counting, logic)
    for family in topic.FAMILIES
)
