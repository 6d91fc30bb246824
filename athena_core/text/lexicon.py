"""The English word lists that several parts of Athena share."""

from athena_core.text.terms import terms, words


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


COURTESIES = _listed(
    """thanks thank wow awesome great cool nice glad congrats sorry amazing sounds haha lol yeah yes
    sure ok okay bye"""
)
GREETINGS = _listed("hi hey hello")
PLEASANTRIES = (COURTESIES | GREETINGS) | _listed(
    """k kk yep yup no nope thx ty cheers you you're youre very so much a lot many again good
    perfect fine alright all right got it noted understood i see welcome are problem worries my
    pleasure hmm oh ah please that that's is helps helpful makes sense will do done of course
    anytime happy to help go ahead carry on continue never mind"""
)
"""A message of these words alone has no topic, and needs no memory."""

TELLING = 6  # Letters. A shared term so long is seldom a coincidence.
SMALL_TALK = frozenset(
    terms(
        " ".join(PLEASANTRIES)
        + """ hiya howdy yo morning afternoon evening night goodnight goodbye later soon nah lovely
        wonderful beautiful fantastic excellent brilliant bad fun funny hahaha ugh meh aw well true
        indeed exactly totally absolutely definitely pretty quite bit little today tonight tomorrow
        yesterday day week weekend monday friday weather sunny sun rain rainy cloudy grey cold hot
        warm chilly windy outside talk chat say hear look like love hope think know guess mean feel
        thing stuff nothing anything something everything new usual quiet busy tired bored relaxing
        enjoy care take catch appreciate gotcha time long still always one way ready check want let
        joke match game finish goal score holiday plans traffic news assist question anyone everyone
        """
    )
)
"""The terms of pleasantries, the weather and the like, which say nothing of a topic."""

ROLE_WORDS = {
    "manager": frozenset(terms("boss manager supervisor")),
    "partner": frozenset(terms("partner wife husband girlfriend boyfriend fiance fiancee gf bf")),
}
"""The terms for each role that one person holds at a time, by its predicate."""

NEGATIONS = _listed("no not never dont doesnt cant cannot wont stop quit avoid without skip omit")

REGIONS = frozenset(
    name.replace("_", " ")
    for name in _listed(
        """afghanistan america argentina australia austria bangladesh belgium brazil britain
        bulgaria canada chile china colombia croatia czechia denmark egypt england estonia ethiopia
        finland france germany ghana greece hungary iceland india indonesia iran iraq ireland
        israel italy japan kenya korea latvia lithuania malaysia mexico morocco netherlands
        new_zealand nigeria norway pakistan peru philippines poland portugal romania russia
        saudi_arabia scotland serbia slovakia slovenia south_africa south_korea spain sweden
        switzerland taiwan thailand turkey uk ukraine united_kingdom united_states us usa vietnam
        wales europe asia africa california texas florida ohio oregon colorado arizona illinois
        michigan virginia massachusetts pennsylvania ontario quebec bavaria"""
    )
)
"""Places that hold towns, so that living in one does not contradict living in a town."""


def is_negated(text: str) -> bool:
    """Tell whether a text has a word such as "not" or "stop"."""
    return not NEGATIONS.isdisjoint(words(text.replace("’", "'").replace("n't", " not")))
