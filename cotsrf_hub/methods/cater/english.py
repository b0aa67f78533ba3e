"""The default synonyms, model-written. Neighbours hold a word of several senses to one."""

from .synonyms import Synonyms


def _sets(sets: str, **neighbours: str) -> list[Synonyms]:
    """Commas part the sets, slashes their words, and spaces the neighbours; _ joins two."""
    lists = {
        side: tuple(name.replace("_", " ") for name in names.split())
        for side, names in neighbours.items()
    }
    return [Synonyms(tuple(words.strip().split("/")), **lists) for words in sets.split(",")]


_OPENING = "BREAK STOP COLON BULLET ;"
_CLOSING = "BREAK STOP COMMA COLON )"
_BEFORE_VERB = f"{_OPENING} , TO MODAL WE they and then first now also"
_SUBJECT = "he she it who NAME also then"
_OBJECT = "A THE DETERMINER NUMBER"
_NOUN = "WORD PLURAL"
_PRONOUN = "i we you he she it they"
_QUANTITY = (
    "how_many how_much how_long how_far the_total the_number the_amount the_cost the_sum "
    "the_difference the_value the_average the_percentage the_remaining the_area the_volume "
    "the_distance the_length the_probability the_profit the_ratio the_rate the_speed the_weight"
)
_COUNTED = (
    "day week month year hour minute morning evening night weekday weekend time person student "
    "child friend member player employee worker customer guest team class group item box bag pack "
    "row page step game trip"
)
_SIZED = (
    "box boxes bag bags bowl pot pan house room city cities company companies group groups "
    "piece pieces pizza dog tree table crowd"
)
_NO_DUTY = "offer say do_with succeed thrive"  # "what we have to offer"
_WHOM = "you_to us_to them_to him_to it_to users_to people_to"

DEFAULT_SYNONYMS = (
    # Links between sentences
    *_sets(
        "so/therefore/thus, additionally/furthermore/moreover, finally/lastly, first/firstly,"
        "second/secondly, next/then, consequently/as a result, in conclusion/in summary,"
        "similarly/likewise, fortunately/luckily",
        after=_OPENING,
        before=",",
    ),
    *_sets("this means/that means, this gives/that gives, this leaves/that leaves", after=_OPENING),
    *_sets("for example/for instance", before=_CLOSING),
    *_sets("although/though", after=f"{_OPENING} , and but", not_before=_CLOSING),
    *_sets(
        "since/because",  # before the present tense, where "since" is not about time
        after=_OPENING,
        before="each there_is there_are we_know we_are we_have they_are THEY_is THEY_has "
        "THEY_PLURAL NAME_is NAME_has NAME_PLURAL",
    ),
    *_sets("which means/meaning", after=",", before=f"{_PRONOUN} that there"),
    *_sets(
        "nevertheless/nonetheless, despite/in spite of, regardless of/irrespective of,"
        "toward/towards, afterward/afterwards, among/amongst, perhaps/maybe,"
        "keep in mind/bear in mind, someone/somebody, everyone/everybody, anyone/anybody"
    ),
    # Contractions
    *_sets("let's/let us", after=f"{_OPENING} , now so first then", not_before="know in down"),
    *_sets("we'll/we will, you'll/you will", not_after="PREPOSITION TO", not_before=_CLOSING),
    *_sets(
        "don't/do not, doesn't/does not, didn't/did not, isn't/is not, aren't/are not,"
        "wasn't/was not, weren't/were not, can't/cannot, couldn't/could not,"
        "wouldn't/would not, shouldn't/should not",
        not_after=f"{_OPENING} why",
        not_before=f"{_PRONOUN} there that this only just NAME",
    ),
    # Sums
    *_sets(
        "calculate/find/determine",
        after=f"{_OPENING} , TO WE can and then first now",
        before=_QUANTITY,
    ),
    *_sets("calculating/finding/determining", after="by after before", before=_QUANTITY),
    *_sets("calculated/computed", before=f"by as using from THE {_CLOSING}"),
    *_sets("calculates/computes, calculation/computation, calculations/computations"),
    *_sets("get/obtain", after="we TO", before=f"COLON {_QUANTITY}"),
    *_sets("need to/have to", after="WE they will would also first", not_before=_NO_DUTY),
    *_sets("needs to/has to", after=f"{_SUBJECT} still", not_before=_NO_DUTY),
    *_sets("equals/is equal to", not_after="MODAL TO", before="NUMBER MONEY"),
    *_sets("times/multiplied by", after="NUMBER MONEY", before="NUMBER MONEY"),
    *_sets("approximately/roughly", before="NUMBER MONEY equal the_same"),
    *_sets(
        "total/overall",
        after="THE his her its their your",
        before="number amount cost time distance weight length area value price profit score",
    ),
    *_sets("left/remaining", after="MONEY days hours minutes money time", before="STOP"),
    *_sets("subtract/deduct", after=_BEFORE_VERB, before="THE this that NUMBER MONEY"),
    *_sets("equally/evenly", after="divided split shared distributed", not_before="WORD"),
    *_sets("each/every", not_after="almost his her their its your not and", before=_COUNTED),
    *_sets(
        "additional/extra",
        after="A THE NUMBER any some no",
        before=f"{_NOUN} NUMBER MONEY",
        not_before="virgin large small long",
    ),
    *_sets(
        "entire/whole",
        after="THE his her its their your our",
        before="WORD",
        not_before="number grain wheat milk food lot",
    ),
    *_sets("initially/originally", not_before="from known"),
    *_sets("earns/makes, earned/made", before="MONEY"),
    *_sets("buy/purchase", after="TO MODAL WE they", before=_OBJECT),
    *_sets("buys/purchases", after=_SUBJECT, before=_OBJECT),
    *_sets("bought/purchased", not_before="into out off up time"),
    *_sets("buying/purchasing", before=_OBJECT),
    *_sets("remain/stay, remains/stays, remained/stayed", before="the_same constant unchanged"),
    *_sets("needed/required", after=_NOUN, before="for is are per"),
    # Other verbs
    *_sets("start/begin", after=_BEFORE_VERB, before="with by"),
    *_sets("starts/begins", before="with by"),
    *_sets("started/began", after=f"{_PRONOUN} NAME", before="with by to"),
    *_sets("use/utilize", after="MODAL WE they", before=_OBJECT),
    *_sets("using/utilizing", after="by", before=f"{_OBJECT} {_NOUN}"),
    *_sets("ensure/make sure, ensuring/making sure", before="that you they it"),
    *_sets("allow/enable, allows/enables, allowing/enabling", not_after="not", before=_WHOM),
    *_sets("provide/offer", after="MODAL they also", before="A valuable"),
    *_sets("provides/offers, providing/offering", not_after="THE DETERMINER", before="A valuable"),
    *_sets("choose/select", after=_BEFORE_VERB, before="A THE your"),
    *_sets("choosing/selecting", before="A THE your"),
    *_sets("improve/enhance, improves/enhances, improving/enhancing", before="THE your their its"),
    *_sets("reduce/decrease", after="TO MODAL", before="THE your their its"),
    *_sets("reduces/decreases, reducing/decreasing", before="THE your their its"),
    *_sets("show/demonstrate", after="TO MODAL studies results", before="that how"),
    *_sets("shows/demonstrates", after="this it which research study", before="that how"),
    *_sets("tried/attempted, trying/attempting", before="to"),
    *_sets(
        "seem/appear, seems/appears, seemed/appeared", not_after="can't", before="to_be to_have"
    ),
    *_sets(
        "happen/occur, happens/occurs, happened/occurred",
        before="when because during in at after",
        not_after="what",
    ),
    *_sets("depends on/depends upon, depending on/depending upon, rely on/rely upon"),
    *_sets("located/situated", after="BE COMMA", before="in on at near"),
    # Adverbs
    *_sets("often/frequently", not_after="so as", not_before="than times asked"),
    *_sets("almost/nearly", not_after="not", before="NUMBER MONEY all every always impossible"),
    *_sets("sometimes/occasionally", not_before=_CLOSING),
    *_sets("significantly/substantially", not_after="statistically not", not_before="different ,"),
    *_sets("quickly/rapidly", after="more very", not_before="WORD"),
    *_sets(
        "usually/typically, mainly/primarily, completely/entirely, especially/particularly,"
        "exactly/precisely, currently/presently, rarely/seldom,"
        "certainly/definitely",
        not_after="not",
    ),
    # Adjectives and nouns
    *_sets("large/big", before=_SIZED),
    *_sets("larger/bigger, largest/biggest", before=f"{_SIZED} than"),
    *_sets("essential/crucial/vital", after="BE it's also", before="to for that"),
    *_sets("main/primary", before="reason reasons goal goals purpose focus concern cause causes"),
    *_sets("difficult/challenging", after="BE A more very most", not_before="THE DETERMINER"),
    *_sets("complex/complicated", after="BE more very too"),
    *_sets("helpful/useful", before="to for tips information tool tools resources"),
    *_sets("suitable/appropriate", before="for"),
    *_sets("enough/sufficient", after="HAVE not with", before="money time space room evidence"),
    *_sets("famous/renowned", after="BE A", not_before="last"),
    *_sets("annual/yearly", before="income salary cost fee rate revenue budget"),
    *_sets("a variety of/a range of", before=_NOUN, not_before="motion values"),
    *_sets("wide range/wide variety, types of/kinds of", not_after="all blood data"),
    *_sets("a lot of/lots of", not_after="quite such what parking not"),
    *_sets("benefits/advantages", after="THE several many main key", before="of"),
    *_sets(
        "huge/enormous, delicious/tasty, expensive/costly,"
        "mandatory/compulsory, drawbacks/downsides, photos/photographs, movies/films",
        not_after="thin",
        not_before="mistake mistakes fan",
    ),
)
