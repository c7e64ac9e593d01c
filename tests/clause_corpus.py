"""A made-up corpus in DISRPT's formats. A marker settles each clause's relation, but "and" has two."""

import random

COLUMNS = "doc unit1_toks unit2_toks unit1_txt unit2_txt s1_toks s2_toks unit1_sent unit2_sent dir orig_label label"
NOUNS = ["miller", "fox", "queen", "sailor", "goose", "tailor"]
MOTIONS, SOUNDS = ["walked", "jumped", "climbed"], ["hummed", "whistled", "giggled"]
KINDS = [  # marker, its role, the clause's role, verbs, GUM's label
    ("because", "mark", "advcl", MOTIONS + SOUNDS, "causal-cause"),
    ("when", "mark", "advcl", MOTIONS + SOUNDS, "context-circumstance"),
    ("so", "mark", "advcl", MOTIONS + SOUNDS, "causal-result"),
    ("or", "cc", "conj", MOTIONS + SOUNDS, "joint-disjunction"),
    ("and", "cc", "conj", MOTIONS, "joint-sequence"),
    ("and", "cc", "conj", SOUNDS, "joint-list"),
    ("but", "cc", "conj", MOTIONS + SOUNDS, "adversative-contrast"),
]


def word(number, form, pos, tag, head, role, misc="_"):
    return f"{number}\t{form}\t{form.lower()}\t{pos}\t{tag}\t_\t{head}\t{role}\t_\t{misc}"


def corpus_texts(documents=6, sentences=21, seed=0):
    """The `.rels` and the `.conllu`."""
    draw = random.Random(seed)
    rels, conllu = ["\t".join(COLUMNS.split())], []
    for number in range(documents):
        name = f"TOY_{('fiction', 'news', 'vlog')[number % 3]}_{seed}n{number}"
        conllu.append(f"# newdoc id = {name}")
        for sentence in range(sentences):
            marker, marker_role, role, verbs, label = KINDS[(sentence + number) % len(KINDS)]
            one, two, did, then = draw.choice(NOUNS), draw.choice(NOUNS), draw.choice(MOTIONS), draw.choice(verbs)
            conllu += [
                word(1, "The", "DET", "DT", 2, "det", "Seg=B-seg"),
                word(2, one, "NOUN", "NN", 3, "nsubj"),
                word(3, did, "VERB", "VBD", 0, "root"),
                word(4, marker, "SCONJ", "IN", 7, marker_role, f"Discourse={label}|Seg=B-seg"),
                word(5, "the", "DET", "DT", 6, "det"),
                word(6, two, "NOUN", "NN", 7, "nsubj"),
                word(7, then, "VERB", "VBD", 3, role, "SpaceAfter=No"),
                word(8, ".", "PUNCT", ".", 3, "punct"),
                "",
            ]
            at, first, second = 8 * sentence, f"The {one} {did}", f"{marker} the {two} {then} ."
            spans = [f"{at + 1}-{at + 3}", f"{at + 4}-{at + 8}"]
            whole = [f"{at + 1}-{at + 8}"] * 2 + [f"{first} {second}"] * 2
            rels.append("\t".join([name, *spans, first, second, *whole, "1<2", label, label.partition("-")[0]]))
    return "\n".join(rels) + "\n", "\n".join(conllu) + "\n"


def write_pair(folder, rels, conllu, name="toy"):
    (folder / f"{name}.conllu").write_bytes(conllu.encode())
    (folder / f"{name}.rels").write_bytes(rels.encode())
    return folder / f"{name}.rels"


def write_corpus(folder, name="toy", **options):
    return write_pair(folder, *corpus_texts(**options), name)


def feature_table(rows=60):
    """The paper's features as CSV. The clause type settles the granularity, and the tense then the relation."""
    lines = ["document,relation,granularity,clause_type,tense,sequence,mode"]
    kinds = [
        ("NARRATION", "maintained", "independent", "past"),
        ("CONTINUATION", "maintained", "independent", "present"),
        ("BACKGROUND", "positive", "dependent", "past"),
    ]
    lines += [f"00{row // 10},{','.join(kinds[row % 3])},{row % 10 / 10},narrative" for row in range(rows)]
    return "\n".join(lines) + "\n"
