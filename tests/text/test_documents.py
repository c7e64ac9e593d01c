import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

import pgm_narr as pn
from pgm_narr.text import find_tales, read_sentences, read_text

HERON, SMITH = "A heron stood in a pond. It caught nothing.", "A smith made keys. They walked home."


def tales(path):
    text = read_text(path)
    return {
        tale.title: " ".join(each.text for each in read_sentences(text, tale.start, tale.end))
        for tale in find_tales(text)
    }


def test_words_headings_are_titles_and_its_captions_no_text(tmp_path):
    document = docx.Document()
    document.add_heading("Pond tales", 0)
    document.add_heading("The heron", 1)
    document.add_paragraph(HERON)
    document.add_paragraph("A heron, by the author.", "Caption")
    document.add_heading("The smith", 1)
    document.add_table(1, 1).cell(0, 0).text = SMITH
    document.save(tmp_path / "book.DOCX")
    assert tales(tmp_path / "book.DOCX") == {"The heron": HERON, "The smith": SMITH}


def test_tracked_changes_are_accepted(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("A heron ")
    for tag, words in ("del", "<w:delText>sat.</w:delText>"), ("ins", "<w:t>stood.</w:t>"):
        paragraph._p.append(parse_xml(f"<w:{tag} {nsdecls('w')}><w:r>{words}</w:r></w:{tag}>"))
    document.save(tmp_path / "t.docx")
    assert read_text(tmp_path / "t.docx") == "A heron stood."


def test_markdown(tmp_path):
    text = (
        f"---\ntitle: Pond tales\n---\n\n# The *heron*\n{HERON}\n\n<!-- Check this. -->\n\n# The smith\n\n> {SMITH}\n"
    )
    (tmp_path / "book.md").write_text(text)
    assert tales(tmp_path / "book.md") == {"The heron": HERON, "The smith": SMITH}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        *(
            (f"t{suffix}", HERON, f"a {suffix} file is not read")
            for suffix in (".html", ".rtf", ".pdf", ".epub", ".doc")
        ),
        ("t.docx", HERON, "not a Word file"),
        ("t.txt", f"<!DOCTYPE html><p>{HERON}</p>", "holds HTML"),
        ("t.txt", r"{\rtf1 A heron.}", "holds RTF"),
        ("t.txt", f"story\ttext\nx\t{HERON}\n", "holds a table"),
        ("t.txt", f"story;text\r\nx;{HERON}\r\n", "holds a table"),
    ],
)
def test_other_kinds_are_refused_by_name(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(pn.InputError, match=message):
        read_text(tmp_path / name)


@pytest.mark.parametrize("text", [f"\t{HERON}\n\t{SMITH}", f"1\t{HERON}\n2\t{SMITH}", "Well, well\nhe said, and left."])
def test_tabs_and_commas_do_not_make_a_table(tmp_path, text):
    (tmp_path / "t.txt").write_bytes(text.encode())
    assert read_text(tmp_path / "t.txt") == text


@pytest.mark.parametrize("name", ["gone.txt", "gone.docx", "gone.pdf"])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(pn.InputError, match=f"{name}: No such file"):
        read_text(tmp_path / name)
