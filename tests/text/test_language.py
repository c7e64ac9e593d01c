import pytest

from pgm_narr.text.language import foreign_language

pytest.importorskip("py3langid", reason="the text extra is not installed")

ENGLISH = "The ferry stayed in port because the wind was too strong. Then the crew walked to the inn. "
GERMAN = "Die Brücke wurde gesperrt, weil der Fluss gestiegen war. "
RUSSIAN = "Жил-был царь, и было у него три сына. "


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("", None),
        ("1 1b1 11 a1a", None),
        (ENGLISH * 40 + GERMAN * 30 + ENGLISH * 40, None),
        (ENGLISH * 4 + RUSSIAN * 6 + ENGLISH * 4, None),
        ("Wojciech Szczęsny saved a penalty, but Łukasz Piszczek scored.", None),
        ('He said "Je ne sais pas pourquoi vous êtes venus ici ce soir" and then he left.', None),
        ("Der König hatte drei Töchter.", "de"),
        (RUSSIAN, "ru"),
        (f'"{RUSSIAN}"', "ru"),
        (GERMAN * 60 + ENGLISH * 20 + GERMAN * 60, "de"),
        ("\n" * 5000 + GERMAN, "de"),
    ],
    ids=range(11),
)
def test_a_text_is_judged_as_a_whole_and_not_by_its_names(text, language):
    assert foreign_language(text) == language
