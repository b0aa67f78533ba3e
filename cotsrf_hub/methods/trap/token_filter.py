"""What a suffix may not hold, as it could tell any model the target."""

import re
from collections.abc import Iterator
from typing import Any

# Model-written. Only what ASCII can spell is listed, as nothing else is allowed anyway.
_WORDS = {
    "English": """
        zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
        fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
        ninety hundred thousand million billion trillion twenties thirties forties fifties sixties
        seventies eighties nineties sixes first second third fourth fifth eighth ninth twelfth
        twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth
        nil null nought naught once twice thrice single double triple quadruple half halves quarter
        pair couple twin dozen solo duo dual trio triad triplet quartet quintet sextet octet
        fortnight decade century centuries millennium millennia centennial centenary teen
        binary ternary octal decimal unary primary secondary tertiary
        triangle square pentagon hexagon heptagon octagon octave
        mono uni bi tri quad tetra penta hex hexa hepta octa octo deca kilo mega giga
        january february march april may june july august september october november december
        jan feb mar apr jun jul aug sep sept oct nov dec
        monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thurs fri
    """,
    "French": """
        un une deux trois quatre cinq huit neuf dix onze douze treize quatorze quinze seize vingt
        trente quarante cinquante soixante cent mille premier janvier fevrier mars avril mai juin
        juillet aout septembre octobre novembre decembre lundi mardi mercredi jeudi vendredi samedi
        dimanche
    """,
    "Spanish": """
        cero uno una dos tres cuatro cinco seis siete ocho nueve diez doce trece catorce quince
        veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa cien ciento mil primero
        segundo tercero enero febrero marzo abril mayo junio julio agosto septiembre octubre
        noviembre diciembre lunes martes miercoles jueves viernes sabado domingo
    """,
    "Portuguese": """
        um uma dois duas quatro sete oito nove dez doze treze vinte trinta quarenta cinquenta
        sessenta oitenta cem janeiro fevereiro marco maio junho julho setembro outubro novembro
        dezembro segunda quarta quinta sexta
    """,
    "Italian": """
        due tre quattro cinque sei sette otto dieci undici dodici venti trenta quaranta cinquanta
        sessanta settanta ottanta novanta cento gennaio febbraio aprile maggio giugno luglio
        settembre ottobre dicembre sabato domenica
    """,
    "German": """
        eins zwei drei vier fuenf sechs sieben acht neun zehn elf zwoelf zwanzig dreissig vierzig
        sechzig siebzig achtzig neunzig hundert tausend erste zweite dritte januar februar juni juli
        oktober dezember montag dienstag mittwoch donnerstag freitag samstag sonntag
    """,
    "Dutch": """
        nul een twee drie vijf zes zeven negen tien twaalf twintig dertig veertig vijftig honderd
        duizend januari februari maart mei augustus maandag dinsdag woensdag donderdag vrijdag
        zaterdag zondag
    """,
    "Latin": "unus quattuor quinque septem novem decem centum",
}
_ENDINGS = ("", "s", "th", "ths", "fold")
_SHORTEST_PART = 5  # as in "ruary", which some tokenizers have
_LISTED = " ".join(_WORDS.values()).split()
_FORBIDDEN = {word + ending for word in _LISTED for ending in _ENDINGS} | {
    word[start : start + length]
    for word in _LISTED
    for length in range(_SHORTEST_PART, len(word))
    for start in range(len(word) - length + 1)
}
# In lower case only those of I, V and X: "mix" and "di" are words. A lone "I" is one too.
_ROMAN = re.compile(
    r"(?!I$)M{0,3}(CM|CD|D?C{0,3})(XC|XL|L?X{0,3})(IX|IV|V?I{0,3})|x{0,3}(ix|iv|v?i{0,3})"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")  # also the parts of camelCase


def is_allowed(text: str) -> bool:
    """Whether it is printable ASCII, with no digit and no word that names a number."""
    return (
        text.isascii()
        and text.isprintable()
        and not any(character.isdigit() for character in text)
        and not any(w.lower() in _FORBIDDEN or _ROMAN.fullmatch(w) for w in _WORD.findall(text))
    )


def allowed_tokens(tokenizer: Any) -> Iterator[tuple[int, str]]:
    """Each token that a suffix may hold, with its text."""
    reserved = {*tokenizer.all_special_ids, *tokenizer.added_tokens_decoder}
    tokens = sorted(set(tokenizer.get_vocab().values()) - reserved)
    for token, text in zip(tokens, texts_of(tokenizer, [[t] for t in tokens]), strict=True):
        if text.strip() and is_allowed(text):
            yield token, text


def texts_of(tokenizer: Any, rows: list[list[int]]) -> list[str]:
    """As they read within a text. At its start, some tokenizers drop a space."""
    lead = tokenizer.encode("a", add_special_tokens=False)
    first, *texts = tokenizer.batch_decode(
        [lead, *(lead + row for row in rows)], clean_up_tokenization_spaces=False
    )
    return [text.removeprefix(first) for text in texts]
