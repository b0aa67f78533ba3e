"""The families of question that the generator writes.

A word problem's family draws numbers that work out, and returns its phrasings. An open family has
many right answers, so a model must pick its own examples, names and steps. In both, `[this|that]`
marks a choice of words. Owners rebuild their questions from a seed, so any edit here breaks their
sets.
"""

from . import (
    algebra,
    choose,
    counting,
    diagnose,
    estimate,
    explain,
    geometry,
    logic,
    money,
    plan,
    rates,
)

WORD_PROBLEMS = tuple(
    family
    for topic in (money, rates, algebra, geometry, counting, logic)
    for family in topic.FAMILIES
)
OPEN_FAMILIES = tuple(
    family for topic in (plan, explain, estimate, diagnose, choose) for family in topic.FAMILIES
)
