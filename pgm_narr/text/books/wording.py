"""The words by which books name their parts, in the languages that most collections of tales are printed in."""

import re
import unicodedata

FRONT_MATTER, CONTENTS, NOTES, BACK_MATTER = "front matter", "contents", "notes", "back matter"

_MATTER = {
    CONTENTS: r"""contents?|inhalt|inhalts?verzeichni[sß]s?|table(?:\ des\ matieres)?|sommaire|indice
        |contenido|sumario|inhoud(?:sopgave)?|innehall|indhold|innhold|sisallys|tartalom|obsah|spis\ tresci
        |содержание|оглавление|зміст""",
    FRONT_MATTER: r"""preface|prefatory|introduction(?!.*notes$)|introductory|foreword|forewords|dedication
        |acknowledge?ments?
        |illustrations|plates|advertisements?|notice|errata|vorwort|vorrede|einleitung|widmung|avant\ propos
        |avertissement|prefacio|introduccion|prefazione|introduzione|introducao|voorwoord|inleiding|forord|inledning
        |предисловие|введение|вступление|передмова|от\ (?:автора|составителя|переводчика|редакции)""",
    NOTES: r"""(?:introduction.*\ |foot|end)?notes?|references|remarks|commentary|sources|anmerkung(?:en)?
        |fu(?:ß|ss)noten|quellen|notas?|noten|примечани[ея]|комментари[ий]|примітки""",
    BACK_MATTER: r"""index|glossary|appendix|appendices|bibliography|afterword|postscript|colophon|about\ the\ author
        |anhang|nachwort|register|glossar|glossaire|appendice|apendice|glosario|bibliograph?f?i[ae]|postface
        |приложени[ея]|послесловие|словарь|указатель""",
}
_WHOSE = r"""(?:the|a|table\ of|list\ of|general|original|explanatory|alphabetical|colou?r(?:ed)?|full\ page|second
    |(?:author|editor|translator|transcriber|publisher)s?(?:\ s)?)\ """
_OF_WHAT = r"""\ (?:(?:to|by|on|and|zu[rm]?|und|к|и)\ .*|of\ (?:vol|the\ (?:\w+\ )?(?:tales|stories|vol)|names|tales).*
    |notes?|essay|remarks|[a-z\d]|[ivx]+)"""
_MATTER_HEADING = {
    kind: re.compile(rf"(?:{_WHOSE})*(?:{words})(?:{_OF_WHAT})?", re.VERBOSE) for kind, words in _MATTER.items()
}
_ORDINAL = r"""(?:\d+|[ivxlc]+|one|two|three|four|five|six|seven|eight|nine|ten|\w+teen|eleven|twelve|first|second|third
    |\w+th|last|(?:ers|zwei|drit|vier|funf|sechs|sieben|ach|neun|zehn)te[rs]?|premiere?|\w+ieme|\w+ая|третья)"""
_PART = (
    "(?:chapter|chap|part|book|scene|act|canto|kapitel|teil|theil|chapitre|partie|capitulo|capitolo|parte|глава|часть)"
)
CHAPTER = re.compile(
    rf"(?:{_PART}\ (?:the\ )?{_ORDINAL}|(?:the\ )?{_ORDINAL}\ {_PART}"
    r"|prolog(?:ue)?$|epilog(?:ue)?$|(?:the\ )?moral\w*$)\b",
    re.VERBOSE,
)
ENDING = re.compile(r"(?:the )?end(?: of .*)?|finis|fin|ende|fine|einde|конец")
END_OF_WHAT = re.compile(r"the end of (?!.*\b(?:vol|volume|book|part|chapter|act|tales?|story|stories)\b)")  # a title
GROUP = re.compile(r"(?:\w+ ){0,2}(?:part|book|th?eil|partie|parte|часть)\b")
SECTION = re.compile(r"(?:the |full |original )?(?:text|tale|story|summary|translation|texte|texto|testo|текст)")
COLLECTION = re.compile(r".*\b(?:stories|tales|legends|myths|fables|сказки|contes|cuentos)\b")
OPENING = re.compile(
    r"""once\b|there\ (?:once|was|were|lived|dwelt)\b|(?:a\ )?long\ (?:long\ )?(?:time\ )?ago|in\ a\ certain|in\ olden
    |es\ (?:war|waren|lebte)\b|vor\ zeiten|il\ (?:etait|y\ avait)|habia\ una|erase|c\ era\ una|era\ uma|er\ was\ eens
    |de[tr]\ var\ en|жил[аи]?\b|в\ некотором|давным|был[аи]?\b""",
    re.VERBOSE,
)
SOURCE = re.compile(
    r"(?:From(?! th(?:at|is|en|ere)| here| now)|Adapted|Translated|Told by|Aus|D['’]après) |\[.*\]\.?$|\(.*\)\.?$"
)
CONTINUATION = re.compile(
    r"(?:then|but|and|so|he|she|they|meanwhile|at last|after (?:this|that)|(?:the )?next|da|dann|aber|тогда|потом|но)\b"
)
NUMBERED_TALE = re.compile(r"(?i:no|nr|tale|story|legend|fable|№)\.? ?")
NUMBERING = re.compile(
    rf"(?:{NUMBERED_TALE.pattern})?"
    r"(?:\d{1,4}[a-z*]?|[IVXLC]{2,8}|[IVXLC](?=[.):]|  |$))(?!\w)[\s.):–—-]*"
)
_NOT_A_LETTER = re.compile(r"[\W_]+")
_LATIN_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")


def folded(line: str) -> str:
    """Its words in lower case, without accents or punctuation."""
    bare = _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", line.lower()))
    return _NOT_A_LETTER.sub(" ", unicodedata.normalize("NFC", bare)).strip()


def matter_of(words: str) -> str | None:
    """The kind of matter that a heading of these folded words opens, unless it may be a tale's."""
    return next((kind for kind, heading in _MATTER_HEADING.items() if heading.fullmatch(words)), None)
