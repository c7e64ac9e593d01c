"""Word lists for event classes and discourse markers. They are model-written."""

# ruff: noqa: SIM905

_EVENT_CLASSES = {
    "reporting": "say tell report announce explain state claim argue note add write mention declare describe reply "
    "answer insist admit confirm deny remark shout whisper cry exclaim conclude warn comment assert recount",
    "perception": "see watch look hear listen notice observe glimpse view spot smell taste stare glance witness behold",
    "aspectual": "begin start commence initiate resume restart continue keep proceed persist stop cease end halt quit "
    "finish complete abandon",
    "intensional action": "try attempt ask order request urge beg persuade promise offer propose agree decide refuse "
    "avoid prevent delay postpone investigate swear vow seek plan manage fail allow let suggest recommend force",
    "intensional state": "believe think suspect imagine doubt feel suppose guess want wish love like desire hope "
    "expect fear hate dread worry need require intend know wonder understand assume consider prefer remember realize",
    "state": "be have own contain include consist belong remain seem appear exist live lack resemble mean involve "
    "depend lie stand sit stay cost weigh represent",
}
EVENT_CLASS = {lemma: name for name, lemmas in _EVENT_CLASSES.items() for lemma in lemmas.split()}

PHRASAL_MARKERS = frozenset(
    "as a result|as soon as|as long as|as well as|as if|as though|at first|at last|after all|because of|due to|"
    "even if|even though|for example|for instance|in addition|in case|in contrast|in fact|in order|in other words|"
    "in particular|in turn|now that|on the other|rather than|so that|such as|that is|and then|and so|or else".split("|")
)
# Prepositions and conjunctions count where they open the clause; adverbs, wherever they modify its head.
OPENING_MARKERS = frozenset(
    "after although and as because before but by despite during for following if including like nor once or since so "
    "that though till to unless until upon when whenever where whereas whether which while who whom whose with without "
    "yet".split()
)
ADVERB_MARKERS = frozenset(
    "accordingly additionally afterwards again also alternatively besides consequently earlier eventually finally "
    "first furthermore hence however indeed instead later likewise meanwhile moreover nevertheless next nonetheless "
    "now otherwise previously second similarly soon specifically still subsequently suddenly then thereby therefore "
    "thus too ultimately".split()
)
