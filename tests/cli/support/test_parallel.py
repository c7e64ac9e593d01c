"""Several processes, and a Dask cluster on loopback, give what one process gives."""

import os
import signal

import numpy as np
import pytest
from feature_tales import drawn_stories, save_table

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.cli.support.corpus import CorpusRun
from pgm_narr.cli.support.labelling import TaleLabeller
from pgm_narr.core.errors import InputError, WorkerLost
from pgm_narr.core.parallel import imap


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options, silence_logs=50) as cluster:
        yield cluster


@pytest.fixture(params=["jobs", "scheduler"])
def workers(request):
    return (
        {"jobs": 2} if request.param == "jobs" else {"scheduler": request.getfixturevalue("cluster").scheduler_address}
    )


def without_times(rows):
    return [{key: value for key, value in row.items() if key != "seconds"} for row in rows]


@pytest.mark.parametrize("name", ["tag", "evaluate", "compare"])
def test_commands(command, model, tmp_path, workers, name):
    table = save_table(drawn_stories(450 if name == "tag" else 4), tmp_path / "tales.csv")
    arguments = [name, table, "-f", "json", *{"tag": ["-m", model], "evaluate": ["--ablate"], "compare": []}[name]]
    ((option, value),) = workers.items()
    assert without_times(command(*arguments, f"--{option}", value).json) == without_times(command(*arguments).json)


def test_factors_and_decoders_defined_in_a_notebook(workers):
    class Reversed(pn.RowExpert):  # local, so that no worker can import it
        on = "features"

        def score_rows(self, rows):
            return -np.abs(np.arange(34) - 4 * (8 - rows[:, 1:]))

    ends_well = pn.Global(lambda labels: 0.0 if labels[-1] == "W" else -2.0, upper_bound=0.0)
    tagger, stories = propp.Tagger.thesis(decoder="exact", extra=[Reversed(), ends_well]), drawn_stories(4)
    alone = propp.evaluate(tagger, stories)
    assert propp.evaluate(tagger, stories, **workers).predicted == alone.predicted
    assert alone.predicted != propp.evaluate(propp.Tagger.thesis(decoder="exact"), stories).predicted
    graphs = list(map(tagger.fit(stories).compile, stories))
    decoders = ["greedy", lambda lattice: ["A"] * lattice.length]
    apart, together = (pn.compare(graphs, decoders, **each).drop(columns="seconds") for each in (workers, {}))
    assert apart.equals(together)


def test_a_workers_error_arrives_as_it_was_raised(workers):
    with pytest.raises(InputError, match="unknown function 'Z'"):
        list(imap(propp.parse_label, ["A", "Z"], **workers))


def test_a_dead_process_is_a_clear_error():
    with pytest.raises(WorkerLost, match="fewer jobs"):
        list(imap(os._exit, [1], jobs=2))


def test_a_dask_worker_is_killed_in_mid_run(cluster, model, tmp_path):
    table, victim, labeller = (
        save_table(drawn_stories(60), tmp_path / "t.csv"),
        tmp_path / "victim",
        TaleLabeller(pn.load(model)),
    )

    def tag(stories):
        if stories[0].id == "030" and not victim.exists():
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return labeller(stories)

    run = CorpusRun([table], propp.iter_stories, tag, batch_size=5, scheduler=cluster.scheduler_address)
    assert [record for batch in run.results() for record in batch()] == labeller(propp.read(table))
    assert int(victim.read_text()) != os.getpid() and not run.failures
