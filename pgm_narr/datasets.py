"""The bundled tales, and public corpora downloaded at pinned commits. The corpora are other people's: see `terms`."""

from pathlib import Path

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io import tables
from pgm_narr.io.downloads import Source, cache_of, fetch, own_copy
from pgm_narr.io.files import PathLike, read_decoded
from pgm_narr.propp import Story, bundled

_SPLITS = ("train", "dev", "test")
SOURCES = {
    "voz": Source(
        "josepvalls/voz2b",
        "df17a00fa5ccde7e94f22bba27bc90739aa6c9ba",
        "tool_corpus_functions_summary",
        "The feature tables of Josep Valls-Vargas's thesis. Their repository states no licence: "
        "cite the thesis, and ask its author before you pass them on.",
    ),
    "gum": Source(
        "disrpt/sharedtask2025",
        "30efe3716d6ff31ef583ab0103caccffba78286c",
        "data/eng.erst.gum",
        "GUM, by Amir Zeldes and its annotators (https://gucorpling.org/gum), as prepared for DISRPT 2025. "
        "The annotations are CC BY 4.0. The texts' terms go by genre, and some forbid commercial use.",
    ),
    "stac": Source(
        "disrpt/sharedtask2023",
        "944b8c26264be60cd2d07e9ebd3adaf427540872",
        "data/eng.sdrt.stac",
        "STAC, by Asher, Hunter, Morey, Benamara and Afantenos, as prepared for DISRPT 2023. "
        "CC BY-NC-SA 4.0: no commercial use.",
    ),
    "labov": Source(
        "social-machines/acl-nuse-personal-narratives",
        "925f8900d49dce4f79ce037c096539045d8e41d6",
        "data",
        "The RTN corpus of spoken personal narratives, by Belén Saldías and Deb Roy (2020), with Labov's clause types "
        "from three crowd workers. CC BY 4.0.",
    ),
}
_LABOV_FILE = "Saldias&Roy-RTN_data.csv"
_TABLE = "tool_corpus_functions_summary_5_dist_filtered"
_VOZ_FILES = {
    "story_indices_filtered.txt": "5f6fa1d241f7a7f19b05581839b6f83c41f39aeead398726b7d6adb08542ad0f",
    "story_indices_filtered_nodiag.txt": "f386147f36205569c23e62c559ffca31780262f36f4788e082534e7f44cc3a11",
    f"{_TABLE}.tsv": "166cdc94c9fb98e8f947ebe20c8df928199750648e712a25bf7419788578b59a",
    f"{_TABLE}_auto_nodiag.tsv": "59d09245d327be0f88709e0582f55318434a9a87bc18d694523d03c197da698b",
    f"{_TABLE}_nodiag.tsv": "7365238b5ad078b2e99f59fd1ee4ca7103190feca3c32124cdc1cf8aaee7dd7a",
}
SHA256 = _VOZ_FILES | {  # a file that is not listed is pinned by its commit alone
    "eng.erst.gum_dev.conllu": "e74baddb5158f62d6a41438d16716b46efb70bf1b19af9abfb65d95a5be64dea",
    "eng.erst.gum_dev.rels": "cfc3cb0f4984fe8e6eb1a2fded1bec23d0bca6bac7e59e0695591b2af08af93e",
    "eng.sdrt.stac_dev.conllu": "7bdbb200a59f538b72cca03b030efb7277fc7b8fb4c2738dcb5a2c3f00424fa8",
    "eng.sdrt.stac_dev.rels": "95b8d6ce9e40136754822864bd47fe44e0dbefb6593609daa069ac4c84bec544",
    "eng.sdrt.stac_train.conllu": "74c1932d5f9c6cd4f5850d03ac6abdd2a6c7facf4672c3e40c5e6afbda460c98",
    "eng.sdrt.stac_train.rels": "f7ce4c84bf489a726f4f32ed065c13b795ad8553e1975ded2ada00b6b3fb8992",
}


def tales() -> list[Story]:
    """The bundled tales, model-written and model-labelled. The pretrained taggers were fitted on them."""
    return bundled.bundled_tales()


def demo_tale() -> str:
    """A model-written tale that no pretrained model was fitted on."""
    return read_decoded(bundled.FOLDER / "demo.txt")


def terms(name: str) -> str:
    """Whose a corpus is, where it comes from, and what may be done with it."""
    _check("corpus", name, tuple(SOURCES))
    return SOURCES[name].credit


def voz(folder: PathLike | None = None, *, download: bool = True) -> Path:
    """The folder of the thesis's tables, for `propp.read`. Your own `folder`, or $PGM_NARR_DATA, stands in."""
    return fetch(SOURCES["voz"], _VOZ_FILES, "voz", folder, download)


def disrpt(corpus: str, split: str = "train", folder: PathLike | None = None, *, download: bool = True) -> Path:
    """The `.rels` file of "gum" or "stac", with its `.conllu` beside it, for `relations.read`."""
    _check("corpus", corpus, ("gum", "stac"))
    _check("split", split, _SPLITS)
    stem = f"{Path(SOURCES[corpus].folder).name}_{split}"
    files = {name: SHA256.get(name) for name in (f"{stem}.rels", f"{stem}.conllu")}
    return fetch(SOURCES[corpus], files, "disrpt", folder, download) / f"{stem}.rels"


def labov(split: str = "train", folder: PathLike | None = None, *, download: bool = True) -> Path:
    """A table of spoken narratives for `tagging.read`, a clause to a row. The label is empty where no two agreed."""
    _check("split", split, _SPLITS)
    source, name = SOURCES["labov"], f"{split}.csv"
    if found := own_copy(source, [name], "labov", folder, required=False):
        return found / name
    original = fetch(source, {_LABOV_FILE: None}, "labov", folder, download) / _LABOV_FILE
    sheet = tables.read_table(original)
    columns = ("story_id", "clause_text", "mode_label", "top_count", "partition")
    if missing := [column for column in columns if column not in sheet.columns]:
        raise InputError(f"{original}: it has no column {missing[0]}, so it is not the corpus at {source.web_page}")
    records = (
        {"story": story, "text": text, "label": label if votes != "1" else ""}
        for story, text, label, votes, partition in zip(*map(sheet.text, columns), strict=True)
        if {"train": "train", "val": "dev"}.get(partition, "test") == split
    )
    table = cache_of(source, "labov") / name
    table.parent.mkdir(parents=True, exist_ok=True)
    tables.save_records(records, table)
    return table


def _check(kind: str, value: str, valid: tuple[str, ...]) -> None:
    if value not in valid:
        raise unknown(kind, value, valid)
