import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import data_folder

import pgm_narr as pn
from pgm_narr import datasets, propp
from pgm_narr.cli import main

STAC = "/disrpt/sharedtask2023/944b8c26264be60cd2d07e9ebd3adaf427540872/data/eng.sdrt.stac/eng.sdrt.stac_"
VOZ = "/josepvalls/voz2b/df17a00fa5ccde7e94f22bba27bc90739aa6c9ba/tool_corpus_functions_summary/"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path not in self.server.files:
            self.send_error(404)
            return
        body = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.missing_bytes))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Every test's downloads go to this server on loopback, and to a cache of its own."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {STAC + "test.rels": b"relations", STAC + "test.conllu": b"parses"}
        server.asked, server.missing_bytes = [], 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("PGM_NARR_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("PGM_NARR_DOWNLOADS", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("PGM_NARR_DATA", raising=False)
        yield server
        server.shutdown()


def cached(tmp_path):
    return sorted(path.name for path in (tmp_path / "cache").rglob("*") if path.is_file())


def test_a_corpus_is_downloaded_once_with_its_terms(server, capsys):
    path = datasets.disrpt("stac", "test")
    assert (path.read_bytes(), path.with_suffix(".conllu").read_bytes()) == (b"relations", b"parses")
    assert "CC BY-NC-SA 4.0" in capsys.readouterr().err
    assert datasets.disrpt("stac", "test") == datasets.disrpt("stac", "test", download=False) == path
    assert len(server.asked) == 2


def test_a_file_with_the_wrong_checksum_is_not_kept(server, tmp_path):
    server.files[STAC + "dev.rels"] = b"something else"
    with pytest.raises(pn.DownloadFailed, match=r"eng.sdrt.stac_dev.rels \(SHA256") as caught:
        datasets.disrpt("stac", "dev")
    assert "\n" not in str(caught.value)
    assert cached(tmp_path) == []


def test_a_cut_download_is_not_kept_even_without_a_checksum(server, tmp_path):
    server.missing_bytes = 10
    with pytest.raises(pn.DownloadFailed):
        datasets.disrpt("stac", "test")
    assert cached(tmp_path) == []
    server.missing_bytes = 0
    assert datasets.disrpt("stac", "test").read_bytes() == b"relations"


def test_a_damaged_file_in_the_cache_is_fetched_again(server, monkeypatch):
    monkeypatch.setitem(datasets.SHA256, "eng.sdrt.stac_test.rels", hashlib.sha256(b"relations").hexdigest())
    datasets.disrpt("stac", "test").write_bytes(b"rel")
    assert datasets.disrpt("stac", "test").read_bytes() == b"relations"
    assert len(server.asked) == 3


def test_without_leave_to_download_nothing_is_asked(server):
    with pytest.raises(pn.DownloadFailed, match=r"not downloaded.*github\.com/josepvalls/voz2b"):
        datasets.voz(download=False)
    assert server.asked == []


@pytest.mark.parametrize("inner", ["", "disrpt", "data/eng.erst.gum"])
def test_a_local_folder_stands_in(server, tmp_path, inner):
    folder = tmp_path / "mine" / inner
    folder.mkdir(parents=True)
    (folder / "eng.erst.gum_dev.rels").touch()
    with pytest.raises(pn.InputError, match=r"needs .*eng\.erst\.gum_dev\.conllu"):
        datasets.disrpt("gum", "dev", tmp_path / "mine")
    (folder / "eng.erst.gum_dev.conllu").touch()
    assert datasets.disrpt("gum", "dev", tmp_path / "mine") == folder / "eng.erst.gum_dev.rels"
    assert server.asked == []


def test_the_data_variable_stands_in_for_what_it_holds(server, tmp_path, monkeypatch):
    monkeypatch.setenv("PGM_NARR_DATA", str(tmp_path / "data"))
    with pytest.raises(pn.InputError, match="not a folder"):
        datasets.disrpt("stac", "test")
    (tmp_path / "data").mkdir()
    downloaded = datasets.disrpt("stac", "test")
    shutil.copytree(downloaded.parent, tmp_path / "data" / "disrpt")
    assert datasets.disrpt("stac", "test") == tmp_path / "data" / "disrpt" / downloaded.name


def test_the_real_tables_pass_their_checksums_and_read(server, voz_folder):
    server.files = {VOZ + path.name: path.read_bytes() for path in voz_folder.iterdir()}
    assert propp.read(datasets.voz()) == propp.read(voz_folder)


def test_the_checksums_are_those_of_the_real_disrpt_files():
    folder = data_folder("disrpt")
    listed = {name: digest for name, digest in datasets.SHA256.items() if name.startswith("eng.")}
    assert listed == {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in listed}


def test_the_spoken_narratives_come_as_a_table_for_each_split(server, tmp_path, capsys):
    rows = ["0, I missed the bus.,Action,3,val", "0,It was odd.,Evaluation,1,val", "1,We met.,Action,2,train"]
    content = "\n".join(["story_id,clause_text,mode_label,top_count,partition", *rows, "2,Hm.,Not Story,2,test"])
    source = datasets.SOURCES["labov"]
    server.files[f"/{source.repository}/{source.commit}/data/Saldias&Roy-RTN_data.csv"] = content.encode()
    (story,) = pn.tagging.read(datasets.labov("dev"))
    assert [(each.text, each.label) for each in story.segments] == [
        ("I missed the bus.", "Action"),
        ("It was odd.", None),
    ]
    assert [story.id for split in ("train", "test") for story in pn.tagging.read(datasets.labov(split))] == ["1", "2"]
    assert len(server.asked) == 1 and "CC BY 4.0" in capsys.readouterr().err
    (tmp_path / "dev.csv").touch()
    assert datasets.labov("dev", tmp_path) == tmp_path / "dev.csv"
    with pytest.raises(pn.InputError, match="needs Saldias"):
        datasets.labov("train", tmp_path)


def test_the_command_prints_only_the_path(capsys):
    assert main(["fetch", "stac", "--split", "test"]) == 0
    assert capsys.readouterr().out == f"{datasets.disrpt('stac', 'test')}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gum"], "404"),
        (["stack"], "nearest: stac"),
        (["gum", "--split", "tets"], "nearest: test"),
        (["voz", "--split", "dev"], "no splits"),
    ],
)
def test_the_command_says_what_went_wrong(capsys, arguments, message):
    assert main(["fetch", *arguments]) != 0
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_the_demo_tale_is_not_among_the_bundled_ones():
    tales = datasets.tales()
    assert len(tales) >= 80 and all(all(tale.labels) for tale in tales)
    assert not any(datasets.demo_tale()[:80] in tale.text for tale in tales)
