import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgm_narr import propp
from pgm_narr.core.errors import InputError

seeded = settings(derandomize=True, database=None, deadline=None)


def test_the_inventory():
    assert len(set(propp.FUNCTIONS)) == 34
    assert propp.FUNCTIONS[8:14] == ("lambda", "A", "a", "B", "C", "depart")
    assert propp.formula(["alpha", "Villainy", "up", "H1", "return"]) == "α A ↑ H ↓"


@pytest.mark.parametrize("code", propp.FUNCTIONS)
def test_codes_symbols_and_names(code):
    name = propp.NAMES[code]
    spellings = [code, propp.SYMBOLS[code], name, name.upper(), f" {name.lower()} ", f"{code} ({name})"]
    assert {propp.parse_label(spelling) for spelling in spellings} == {code}


@pytest.mark.parametrize(
    "code, spellings",
    [
        ("A", "A1 A_1 A¹ A₁ Avii Axix A15(xvi)"),
        ("a", "a a5 a¹"),
        ("B", "B2,4"),
        ("D", "d d7"),
        ("E", "E_1 E- Eneg"),
        ("Ex", "Ex ex Ex1"),
        ("F", "f F_ F="),
        ("K", "KF1"),
        ("W", "W_,* w0 W* Wsub* w°"),
        ("Pr", "Pr7 PR"),
        ("return", "down Return"),
        ("theta", "ϑ θ2 Theta"),
    ],
)
def test_subtypes(code, spellings):
    assert {propp.parse_label(spelling) for spelling in spellings.split()} == {code}


@pytest.mark.parametrize(
    "label",
    ["", "12", "Z", "Aa", "A, B", "H I", "A (lack)", "Hi", 3, None, "A" * 10_000],
    ids=lambda each: str(each)[:9],
)
def test_anything_else_is_refused(label):
    with pytest.raises(InputError, match="unknown function"):
        propp.parse_label(label)


def test_a_misspelling_gets_its_place_and_the_nearest_name():
    with pytest.raises(InputError, match=r"line 3: unknown function 'Vilainy' \(nearest: Villainy"):
        propp.parse_label("Vilainy", "line 3")


@seeded
@given(st.sampled_from(propp.FUNCTIONS), st.text("0123456789_,*¹² ", max_size=6))
def test_a_subtype_never_changes_the_function(code, subtype):
    assert propp.parse_label(code + subtype) == propp.parse_label(propp.SYMBOLS[code] + subtype) == code


@seeded
@given(st.text(max_size=12))
def test_any_text_is_a_function_or_an_input_error(text):
    try:
        assert propp.parse_label(text) in propp.FUNCTIONS
    except InputError as error:
        assert "unknown function" in str(error)
