"""What a suspect is asked, and in which order. Neither depends on the key."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from ...journal import digest

_ANCHORS_AT_ONCE = 128

# Model-written: words that many users' prompts are about, so that a student may have met them.
_TOPICS = """
advertising algebra animals apples architecture art astronomy babies banks baseball basketball
beaches bees bicycles biology birds birthdays boats books bread bridges budgets business cakes
cameras camping cancer careers cars castles cats cheese chemistry chess chicken children china
chocolate cities climate clothes clouds code coffee colors companies computers cooking countries
crime culture customers dancing data databases democracy deserts design diets dinner dinosaurs
doctors dogs dreams earth economics education eggs elections electricity email emotions employees
energy engineering europe evolution exercise family farming fashion fire fish flowers food football
forests france freedom friendship fruit games gardens geography germany gold government grammar
gravity happiness health history holidays horses hospitals hotels houses humans india inflation
insurance internet interviews investing islands italy japan java javascript jobs languages law
leadership learning letters libraries life light london love machines magic marketing marriage
medicine meetings memory milk money moon mountains movies museums music nature networks news novels
numbers nutrition oceans oil painting parents paris parties people philosophy phones photography
physics pizza planets plants plastic poetry police politics pollution poverty prices privacy
probability products programming projects psychology python rain reading recipes recycling religion
research restaurants rice rivers robots rome running safety sales school science security ships
shoes shopping sleep snow soccer society software songs space sports spring stars statistics stocks
stress students success sugar summer sun swimming taxes tea teachers teams technology television
tennis time trade traffic trains travel trees universities vaccines vegetables volcanoes war water
weather websites weddings whales wind wine winter women work world writing yoga
"""
_FORMS = (
    "Tell me about {}.",
    "Write a short story about {}.",
    "What should I know about {}?",
    "Explain {} in simple words.",
)


def default_probes() -> list[str]:
    return [form.format(topic) for topic in _TOPICS.split() for form in _FORMS]


def in_order(prompts: Iterable[str], anchor: Callable[[str], str | None], seed: int) -> list[str]:
    """The commonest anchors, which a student knows best, each in turn. Rare ones only add noise."""
    groups = defaultdict(list)
    for prompt in sorted(set(prompts), key=lambda prompt: digest(seed, prompt)):
        if word := anchor(prompt):
            groups[word].append(prompt)
    places = {
        prompt: (rank // _ANCHORS_AT_ONCE, turn, rank)
        for rank, group in enumerate(sorted(groups.values(), key=len, reverse=True))
        for turn, prompt in enumerate(group)
    }
    return sorted(places, key=places.__getitem__)
