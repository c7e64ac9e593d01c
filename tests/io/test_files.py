import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgm_narr import InputError
from pgm_narr.io.files import decode_text, expand

RUSSIAN = "Жила у пруда цапля. Она стояла в воде с весны до осени."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            ("The heron’s pond.\r\nZoë saw it.", name)
            for name in ("cp1252", "utf-8-sig", "utf-16", "utf-16-le", "utf-32")
        ),
        *(
            (text, "cp1252")
            for text in ("Zoë set out.", "café", "£5 each", "El niño y la araña", "Åse og Bjørn", "It cost 0,5 €.")
        ),
        pytest.param("It rained. " * 30_000 + "Zoë’s hat was wet.", "cp1252", id="late"),
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8-r"),
        ("Był sobie król, który miał trzy córki i żółtą łódź.", "cp1250"),
        ("Ένας ψαράς είχε τρεις κόρες και μια μικρή βάρκα.", "cp1253"),
        ("Un pêcheur était très âgé, et sa fille rêvait d’une île.", "mac-roman"),
        ("ある村に、年をとった漁師が三人の娘と住んでいました。", "cp932"),
        ("从前有一个渔夫，他有三个女儿和一条小船。", "gb18030"),
    ],
)
def test_text_as_programs_save_it(text, encoding):
    assert decode_text(text.encode(encoding), "a file") == text


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text(st.characters(exclude_categories=("Cc", "Cs", "Cf")) | st.sampled_from("+-~{}<>= \n\t")))
def test_valid_utf8_stays_utf8(text):
    assert decode_text(text.encode(), "a file") == text


@pytest.mark.parametrize("text", ['<meta charset="windows-1252"> café', "# coding: cp1251\ncafé"])
def test_utf8_that_speaks_of_another_encoding_stays_utf8(text):
    assert decode_text(text.encode(), "a file") == text


def test_bytes_that_are_no_text_are_refused():
    with pytest.raises(InputError, match="a file: not a text file"):
        decode_text(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a file")


def test_a_folder_names_what_it_skips(tmp_path, caplog):
    for name in ("b10.txt", "b2.txt", "b2.conllu", "scan.pdf", "lone.conllu", ".hidden", "~$lock.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in expand(tmp_path, [".txt"])] == ["b2.txt", "b10.txt"]
    assert caplog.messages[0].endswith("read: lone.conllu, scan.pdf")
