"""What a feature's name says: its modality, and whether it is a volume."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from longmark.cohort import COGNITION, MRI
from longmark.readers.names import says, stem
from longmark.text import key

CSF, PLASMA, PET = "csf", "plasma", "pet"
SIDE = "(left|right|[lr]h?)?"

# Patterns for whole names, as `key` spells them, of structures whose bare name means their volume.
VOLUME_NAMES = (
    rf"{SIDE}(hippocampus|amygdala|thalamus(proper)?|caudate|putamen|pallidum|accumbens(area)?|ventraldc"
    r"|(lateral|3rd|4th|5th)?ventricles?|inflatvent|cereb(ellum|ral)(cortex|whitematter)|brainstem|vessel|choroidplexus"
    rf"|(non)?wmhypointensities|opticchiasm|cc(mid)?(anterior|central|posterior)|csf){SIDE}",
    "wholebrain|entorhinal|fusiform|midtemp",
    rf"{SIDE}inferiorlateralventricle|(ctx|wm)[lr]h[a-z]+|{SIDE}unsegmentedwhitematter",  # SynthSeg, FastSurfer, wmparc
    "[lr](latvent|thal|caud|put|pal|hippo|amyg|accumb)",  # ENIGMA
    rf"{SIDE}((hippocampal(tail|fissure)|(pre|para)?subiculum|ca[1-4]|gcmldg|molecularlayer(hp)?|fimbria|hata)"
    rf"(head|body)?|whole(hippocampus|hippocampal(head|body)|amygdala|thalamus|brainstem)){SIDE}",
)
BARE_VOLUME = re.compile("|".join(VOLUME_NAMES))
AAL_REGION = re.compile(
    r"(precentral|frontal|rolandic|supp|olfactory|rectus|ofc[a-z]*|insula|cingul[a-z]+|parahippocampal|calcarine|cuneus"
    r"|lingual|occipital|fusiform|postcentral|parietal|supramarginal|angular|precuneus|paracentral|heschl|temporal"
    r"|cerebell?um)(_\w+)?_[lr]|vermis_[\d_]+",
    re.I,
)
SAYS_VOLUME = re.compile(
    r"(?i:volume|vol.?not.?vent)|Vol(?![a-z])"
    r"|(?i:(^|[\W_])(vol|v(gm(?! csf)|wm|mta|csf))([\W_\d]|$)|vol$|(?<![^\W_])(?<!/)(?<![gul]_)(ml|[mc]m[3³])\W*$)"
)
NOT_VOLUME = re.compile(
    r"thick|^(?!volume of|.*(volume|_v(gm|wm|csf))$).*(?<!accumbens.)(?<!accumbens)(?<!motor.)area|intensity$|ratio"
    r"|to.?e.?tiv|norm|percent|pct|frac|suvr|intra.?cranial|(surf|thick)avg",
    re.I,
)

# The rest are patterns for `names.says`, which match at the start of any word of a name.
BRAIN = (
    r"hippo|amygd|thalam|caudate|putamen|pallid|accumbens|ventricles\b|(lat(eral)?|3 rd|4 th|third|fourth) ?vent"
    r"|cerebel|cortex|cortical|(gr[ae]y|white) ?matter|csf ?vol"
    r"|(gm(?! csf)|wm|mta|wmh|nwbv|asf|icv|e?tiv|roi|v(gm|wm|csf))\b"
    r"|(pre|post|para)central|(pre)?cuneus|cingul|insula\b|entorhinal|fusiform|lingual|calcarine|pericalcarine|bankssts"
    r"|parahippo|supramarginal|pars ?(oper|orbit|triang)|\w*(frontal|temporal|parietal|occipital)|subiculum"
    r"|brain(?! (derived|natri))|callos|scheltens|fazekas|koedam"
    r"|[lr]h .*(thickness|area|volume)\b|(thick|surf) ?avg|[lr](thickness|surf ?area)\b"
)
TESTS = (
    r"mmse|mmscore|moca|adas|ravlt|ecog(pt|sp)|m?pacc|ldeltotal|digitscor|trabscor|cdr|sumbox|cerad|fcsrt|cvlt|hvlt"
    r"|(faq|avlt|bvrt|ist|pasat|sdmt|dsst|tmt|bnt|rbans|ace (r|iii))\b|trail ?making|trails? ?[ab]\b"
    r"|digit ?(span|symbol)|logical ?memory|(verbal|category|animal) ?fluency|boston ?naming"
    r"|frontal assessment|mattis|adni (mem|ef|lan|vs)\b"
)
# Measures of no one modality, which may be coded as yes or no and agree closely with the diagnosis.
BIOMARKERS = (
    r"amyloid|a ?beta|aβ|[pt]?tau\b|(bio)?marker|mutation|carrier|atrophy|visual read|recall|memory|atn\b"
    r"|[atn]( (pos|status)\w*)$"
)
# A word that names the modality outright. The first that matches applies.
MODALITY_WORDS = {
    PET: r"pet\b|suvr|centiloid|(fdg|pib|fbb|fbp|ftp)\b|av (45|1451)\b|florbeta|flortaucipir|flutemetamol",
    PLASMA: r"plasma",
    CSF: r"(?<!\bg )(?<!\bm )(?<!\bgm )csf\b(?! ?(vol|frac))",
    COGNITION: TESTS,
}
# What a column of dates is the date of.
OCCASIONS = {
    PET: MODALITY_WORDS[PET],
    PLASMA: "plasma|blood",
    CSF: r"csf|lp\b|lumbar|punct",
    COGNITION: rf"{TESTS}|cog|neuropsy|np\b",
    MRI: r"mri?\b|scan",
}
# Whole names of analytes, with their modality where neither they nor their file name one.
ANALYTES = {
    CSF: re.compile(r"(a(myloid)?beta|ab|aβ)(1?4[02])*(ratio)?|(t|p|total|phospho)?tau(181)?"),
    PLASMA: re.compile(r"ptau(217|231)"),
    None: re.compile(r"nfl|gfap"),
}


@lru_cache(maxsize=1 << 16)
def is_volume(name: str) -> bool:
    """Whether a feature scales with head size."""
    if NOT_VOLUME.search(name):
        return False
    return bool(SAYS_VOLUME.search(name) or AAL_REGION.fullmatch(name) or BARE_VOLUME.fullmatch(key(name)))


@lru_cache(maxsize=1 << 16)
def known_modality(name: str, file: str = "") -> str | None:
    """The modality that a feature's name says. Its file's name settles which fluid, or whether a region is PET's."""
    volume = is_volume(name)
    said = _first_said(name, MODALITY_WORDS)
    if said and not (said == CSF and volume):
        return said
    of_file = modality_of_file(file)
    bare = stem(name).removesuffix("pgml").removesuffix("ngml")
    for modality, analytes in ANALYTES.items():
        if analytes.fullmatch(bare):
            return of_file or modality
    if volume or says(name, BRAIN):
        return PET if of_file == PET and not SAYS_VOLUME.search(name) else MRI
    return None


@lru_cache
def modality_of_file(name: str) -> str | None:
    """The fluid or PET that a file's name says."""
    return _first_said(name, {modality: OCCASIONS[modality] for modality in (PET, PLASMA, CSF)})


def modality_of_date(column: str) -> str | None:
    """The modality whose date a column's name says that it is."""
    return _first_said(re.sub("(?i)date", " ", column), OCCASIONS)


def _first_said(name: str, words_by_modality: Mapping[str, str]) -> str | None:
    for modality, words in words_by_modality.items():
        if says(name, words):
            return modality
    return None
