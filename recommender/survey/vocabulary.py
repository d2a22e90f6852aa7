"""Everyday English, as far as labels use it. Nothing else tells Pending from a surname that is on no list.

Words that are also common surnames, such as White and West, are left out: the other values have to speak for them.
"""

from __future__ import annotations

import re

from recommender.survey.names import words

# After a stem too long for Fred, King or Mary.
_ENDINGS = re.compile(r".{4,}(ed|ing|tion|sion|ment|ness|ive|able|ible|ous|ful|less|ical|ional|ary|ory|ity|ship|ern)s?")
_WORDS = frozenset(
    re.findall(
        r"\w+",
        """
        yes no not non none true false other unknown some any all both many few never always often sometimes rarely
        one two three four five six ten first second third last next single double multiple mixed half full part
        new old open close done paid unpaid due late early sent lost won held hold draft final ready live test trial
        pass fail failure success error warn info debug fatal alert valid invalid complete incomplete partial progress
        start stop end cancel void return refund review idle busy empty free used dead alive present absent missing
        create read update delete insert add remove buy sell sale purchase order view click visit login logout search
        low medium mid middle high small large big tiny huge short light heavy thin thick wide narrow extra
        good bad fair poor great best better worse excellent average normal typical regular standard special custom
        basic plus premium pro classic economy business enterprise express urgent minor major moderate mild severe
        very less more most under over above below inside outside internal external public private local global
        domestic foreign urban suburban rural central south east northeast northwest southeast southwest
        midwest left right top bottom front back rear side upper lower center centre neutral agree disagree strongly
        red blue yellow orange purple pink gold silver bronze platinum
        male female man men woman women boy girl child children kid adult senior junior infant youth family couple
        asian hispanic latino native american african european widow spouse parent guest admin staff member student
        cash card credit debit check cheque bank transfer wire wallet voucher coupon gift invoice loan rent own mortgage
        web online offline store shop app mobile desktop tablet phone email mail post chat social direct organic
        referral retail wholesale corporate consumer personal individual group commercial residential industrial
        home house apartment office school college university hospital hotel room work service support finance legal
        food drink fruit meat dairy bakery grocery book toy game music sport garden beauty health furniture electronics
        technology supplies apparel shoes travel car bus truck van train rail air sea road ground bike walk ship
        hot cold warm cool dry wet clear cloudy sunny rain fog wind storm water fire gas electric oil diesel
        night morning afternoon evening dawn dusk daily weekly monthly quarterly yearly annual week month year hour
        weekday weekend holiday spring summer autumn fall mon tue tues wed thu thur thurs fri sat sun
        monday tuesday wednesday thursday friday saturday sunday feb mar apr jul aug sep oct nov dec
        january february march july september october november december
        cat dog fish horse apple banana coffee tea control treatment placebo alpha beta gamma delta
        africa america americas asia europe oceania pacific atlantic emea apac latam australia brazil canada china
        germany india italy japan mexico spain england scotland california texas english french german spanish
        """,
    )
)


def starts_with_a_word(text: str) -> bool:
    """Whether the text starts with a common word. A surname may be one too, but it comes last, or before a comma."""
    word = "" if "," in text else words(text)[0]
    return word in _WORDS or word.removesuffix("s") in _WORDS or bool(_ENDINGS.fullmatch(word))
