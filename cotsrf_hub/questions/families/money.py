"""Problems about prices, pay and savings."""

from ..dice import Dice
from .words import dollars, people, person


def shopping_change(dice: Dice) -> tuple[str, ...]:
    who = person(dice)
    shop, goods = dice.pick(
        [
            ("bakery", ["muffins", "bagels", "croissants", "scones"]),
            ("market", ["melons", "mangoes", "cabbages", "pineapples"]),
            ("stationery shop", ["pens", "notebooks", "folders", "markers"]),
            ("hardware store", ["hooks", "brushes", "hinges", "light bulbs"]),
        ]
    )
    first, second = dice.several(goods, 2)
    some, more = dice.several(range(2, 8), 2)
    price, other = dice.several(range(125, 476, 25), 2)
    cost = some * price + more * other
    paid = next(bill for bill in (10, 20, 50, 100) if bill * 100 > cost)
    return (
        f"At the {shop}, {who} [buys|picks up] {some} {first} at {dollars(price)} each and {more} "
        f"{second} at {dollars(other)} each. If {who.he} pays with a ${paid} bill, how much change "
        f"[should|will] {who.he} [get|receive]?",
        f"A {shop} sells {first} for {dollars(price)} apiece and {second} for {dollars(other)} "
        f"apiece. {who} [walks in with|has] ${paid} and buys {some} {first} and {more} {second}. "
        f"How much money does {who.he} have [left|afterwards]?",
    )


def discount_and_tax(dice: Dice) -> tuple[str, ...]:
    who, item = person(dice), dice.word("[jacket|bicycle|desk|guitar|camera|tent|printer|rug]")
    price, off, tax = dice.between(60, 480, 20), dice.between(10, 45, 5), dice.between(4, 10)
    return (
        f"A {item} [normally|usually] costs ${price}, but this [week|weekend|month] it is {off}% "
        f"off. Sales tax of {tax}% is added after the discount. How much does {who} pay for it "
        "[in total|at the register]?",
        f"{who} has a [coupon|voucher] for {off}% off a {item} [priced|listed] at ${price}. The "
        f"[store|shop] then charges {tax}% tax on the reduced price. What is {who.his} final bill?",
    )


def overtime(dice: Dice) -> tuple[str, ...]:
    who, place = person(dice), dice.word("[warehouse|hotel|clinic|garden center|factory|museum]")
    wage, normal, extra = dice.between(14, 36, 2), dice.between(30, 40, 5), dice.between(3, 12)
    bonus = dice.word("[one and a half times|double]")
    return (
        f"{who} earns ${wage} an hour at a {place} for the first {normal} hours of each week, and "
        f"{bonus} that rate after that. Last week {who.he} worked {normal + extra} hours. How much "
        f"did {who.he} [earn|make]?",
        f"A {place} pays its [staff|workers] ${wage} per hour, but any time beyond {normal} hours "
        f"in a week is paid at {bonus} the usual rate. What is {who}'s pay for a week in which "
        f"{who.he} works {normal + extra} hours?",
    )


def saving_up(dice: Dice) -> tuple[str, ...]:
    who, goal = person(dice), dice.word("[laptop|telescope|keyboard|kayak|phone|sewing machine]")
    saved, kept, spent = dice.between(40, 150, 5), dice.between(15, 45, 5), dice.between(6, 25)
    price = saved + kept * dice.between(6, 16)
    return (
        f"{who} wants a {goal} that costs ${price} and has already saved ${saved}. Each week "
        f"{who.he} earns ${kept + spent} [tutoring|walking dogs|mowing lawns] and spends ${spent} "
        f"of it. How many more weeks must {who.he} save?",
        f"There is ${saved} in {who}'s [savings account|money box]. Every week {who.he} puts in "
        f"${kept + spent} but takes out ${spent} for [bus fares|snacks|lunch]. After how many "
        f"weeks can {who.he} afford a {goal} costing ${price}?",
    )


def resale_profit(dice: Dice) -> tuple[str, ...]:
    who, goods = person(dice), dice.word("[mugs|vases|candles|plates|picture frames|flowerpots]")
    bought, cost, broken = dice.between(40, 150, 10), dice.between(2, 9), dice.between(3, 9)
    price = cost + dice.between(3, 8)
    return (
        f"{who} buys {bought} {goods} at ${cost} each to sell at a [craft fair|street market]. On "
        f"the way, {broken} of them break. If {who.he} sells all the rest for ${price} each, what "
        f"is {who.his} profit?",
        f"{who}'s [gift shop|stall] paid ${bought * cost:,} for a [crate|shipment] of {bought} "
        f"{goods}. Of these, {broken} arrived damaged and were thrown away, and the others sold "
        f"for ${price} apiece. How much profit did {who} make?",
    )


def compound_interest(dice: Dice) -> tuple[str, ...]:
    who, amount = person(dice), dice.between(1000, 9000, 500)
    rate, added = dice.pick([2, 4, 6, 8, 10]), dice.between(200, 900, 100)
    return (
        f"{who} [deposits|puts] ${amount:,} in an account that pays {rate}% interest, compounded "
        f"once a year. After the first year's interest is paid, {who.he} adds ${added}. What is "
        "the balance at the end of the second year?",
        f"A [bank|credit union] offers {rate}% a year, and adds each year's interest to the "
        f"balance. If {who} [invests|pays in] ${amount:,} and leaves it untouched, how much "
        f"interest will {who.he} have earned after two years?",
    )


def two_plans(dice: Dice) -> tuple[str, ...]:
    who, place = person(dice), dice.word("[gym|swimming pool|climbing wall|skating rink|studio]")
    member, gap = dice.between(3, 9), dice.between(2, 8)
    fee = gap * dice.between(8, 25)
    return (
        f"A {place} charges ${member + gap} per visit. Members pay a yearly fee of ${fee} and then "
        f"only ${member} per visit. How many visits must {who} make in a year for both options to "
        "cost the same?",
        f"{who} can pay ${member + gap} for each session at the local {place}, or pay ${fee} for a "
        f"[pass|discount card] that lowers the price to ${member} a session. What is the smallest "
        "number of sessions for which the second option is cheaper?",
    )


def split_bill(dice: Dice) -> tuple[str, ...]:
    who, guest = people(dice, 2)
    payers, tip = dice.between(3, 7), dice.pick([10, 15, 20, 25])
    bill = payers * dice.between(16, 48, 2)
    return (
        f"{who} and {payers - 1} friends have [dinner|lunch|brunch] at a [Thai|Greek|Mexican] "
        f"restaurant. The bill comes to ${bill}, and they add a {tip}% tip. If they share the "
        "total equally, how much does each person pay?",
        f"A group of {payers + 1} people, including {who} and {guest}, run up a bill of ${bill} at "
        f"a [cafe|pizzeria|diner] and leave a {tip}% tip on top. It is {guest}'s birthday, so the "
        f"others split the whole cost evenly. What does {who} owe?",
    )


FAMILIES = (
    shopping_change,
    discount_and_tax,
    overtime,
    saving_up,
    resale_profit,
    compound_interest,
    two_plans,
    split_bill,
)
